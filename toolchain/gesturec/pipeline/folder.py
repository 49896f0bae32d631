"""A run folder: what it holds, and who may write it."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path

import filelock

from gesturec.errors import InputError
from gesturec.files import PathLike, write_files
from gesturec.learn.lesson import Lesson
from gesturec.limits import Limits
from gesturec.model import FrontEnd, Shape, file, records
from gesturec.pipeline.settings import Settings
from gesturec_nas import SearchError, TrialStore

FORMAT_VERSION = 1

SOURCES, FIRMWARE, METRICS, REPORT = "c", "firmware", "metrics.json", "report.html"
_SETTINGS, _LESSON, _TRIALS = "run.json", "search/lesson.safetensors", "search/trials.sqlite"
_RECORDS = {"front_end": FrontEnd, "shape": Shape, "limits": Limits}


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    @property
    def started(self) -> bool:
        return (self.path / _SETTINGS).exists()

    def check_usable_for(self, settings: Settings) -> None:
        """Refuse a folder in which this run would overwrite, or mix with, something else."""
        if self.started:
            if differences := settings.differences(self.settings()):
                raise InputError(
                    f"{self.path} holds a run with different {', '.join(differences)}: repeat the "
                    f"settings in {self.path / _SETTINGS} to go on, or choose another -o"
                )
        elif self.path.is_file():
            raise InputError(f"{self.path} is a file: give -o a folder")
        else:
            for name in (file.MODEL_FILE, SOURCES, FIRMWARE, METRICS, REPORT, _TRIALS):
                if (self.path / name).exists():
                    raise InputError(f"{self.path} is no run, but holds {name}: choose another -o")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when the process ends, however it ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"another command is writing {self.path}: wait for it, or choose another -o"
            ) from None
        with lock:
            yield

    def start(self, settings: Settings, lesson: Lesson) -> None:
        stored = {
            f.name: records.encode(getattr(settings, f.name), {}, "") for f in fields(settings)
        }
        text = json.dumps({"version": FORMAT_VERSION, **stored}, indent=2) + "\n"
        write_files(self.path, {_LESSON: file.to_bytes(lesson), _SETTINGS: text})

    def settings(self) -> Settings:
        path = self.path / _SETTINGS
        if not path.is_file():
            raise InputError(f"{self.path} is not a run folder: make one with `gesturec run`")
        try:
            stored = json.loads(path.read_text(encoding="utf-8-sig"))
            version = stored.pop("version")
            if version <= FORMAT_VERSION:
                decoded = {n: records.decode(kind, stored[n], {}) for n, kind in _RECORDS.items()}
                return Settings(**stored | decoded)
        except (ValueError, KeyError, TypeError, AttributeError, InputError) as error:
            raise InputError(f"{path} is damaged ({error}): restore it") from error
        raise InputError(f"{path} has the newer format version {version}: upgrade gesturec")

    def lesson(self) -> Lesson:
        lesson: Lesson = file.read(self.path / _LESSON, Lesson)
        return lesson

    @contextmanager
    def trials(self) -> Iterator[TrialStore]:
        try:
            with closing(TrialStore(self.path / _TRIALS)) as store:
                yield store
        except SearchError as error:
            raise InputError(str(error)) from error

    def finished(self, trial: int) -> Path:
        """Where a trial that was trained to the end is kept."""
        return self.path / "search" / f"finished-{trial}.safetensors"
