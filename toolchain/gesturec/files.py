"""Atomic output: a reader sees the old file or the new one, never part of one."""

import errno
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from gesturec.errors import InputError

PathLike = str | os.PathLike[str]


def write_file(path: PathLike, content: str | bytes) -> Path:
    path = Path(path)
    return write_files(path.parent, {path.name: content})[0]


def write_files(folder: PathLike, contents: Mapping[str, str | bytes]) -> list[Path]:
    """Write all the files in full before any replaces an older one. Other files stay."""
    staged: dict[Path, Path] = {}
    path = Path(folder)
    try:
        for name, content in contents.items():
            path = Path(folder, name)
            check_destination(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.parent / f".{uuid.uuid4().hex}.part"
            with staged[path].open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, part in staged.items():
            part.replace(path)
    except OSError as error:
        remedy = "Free some space" if error.errno == errno.ENOSPC else "Choose another path"
        raise InputError(f"cannot write {path}: {error.strerror}. {remedy}") from error
    finally:
        for part in staged.values():
            part.unlink(missing_ok=True)
    return list(staged)


def check_destination(path: Path) -> None:
    """Refuse a path whose replacement would fail, or would destroy a folder or a device."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not an ordinary file. Give a file's name")
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write {path}: {nearest} is not a folder. Choose another path")
