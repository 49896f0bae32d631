"""Folders of pictures or sounds, with a subfolder for each label."""

from itertools import islice
from pathlib import Path

from gesturec.data import pictures
from gesturec.data.bounds import MAX_FILES
from gesturec.data.dataset import Dataset
from gesturec.errors import InputError

_SOUND_SUFFIXES = {".wav"}
SUFFIXES = pictures.SUFFIXES | _SOUND_SUFFIXES


def read_folder(folder: Path) -> Dataset:
    """The files of `<label>/<user>-*`, or of a flat folder, in sorted path order.

    Whatever else lies about (notes, thumbnails, a plot beside the recordings) is passed over.
    """
    entries = _entries(folder, MAX_FILES)
    loose = [entry for entry in entries if not entry.is_dir()]
    filed: list[Path] = []
    for subfolder in filter(Path.is_dir, entries):
        filed += _entries(subfolder, MAX_FILES - len(filed))
    groups = [
        [path for path in paths if path.suffix.lower() in suffixes]
        for paths in (filed, loose)
        for suffixes in (_SOUND_SUFFIXES, pictures.SUFFIXES)
    ]
    # Sounds before pictures, which may be their plots.
    sounds, images = max(groups[0::2], key=len), max(groups[1::2], key=len)
    paths = sounds if 4 * len(sounds) >= len(images) else images
    if not paths:
        raise InputError(
            f"{folder} holds no PNG or WAV files: put them in it, or in one subfolder for each "
            "label; for a CSV or NumPy file, name the file itself"
        )
    return of_files(paths, folder)


def of_files(paths: list[Path], folder: Path) -> Dataset:
    labels = tuple(path.parent.name for path in paths) if paths[0].parent != folder else None
    ids = tuple(f"{path.parent.name}/{path.name}" if labels else path.name for path in paths)
    prefixes = tuple(path.stem.partition("-")[0] for path in paths)
    # In `swipe/swipe-01.png` the prefix is no person, and splitting by it would hold out a class.
    named = all("-" in path.stem[1:] for path in paths) and prefixes != labels
    users = prefixes if named else None
    if paths[0].suffix.lower() in _SOUND_SUFFIXES:
        return Dataset(sounds=tuple(paths), labels=labels, users=users, ids=ids)
    return Dataset(pictures=tuple(paths), labels=labels, users=users, ids=ids)


def _entries(folder: Path, most: int) -> list[Path]:
    entries = list(islice(folder.iterdir(), most + 1))
    if len(entries) > most:
        raise InputError(f"{folder} passes the limit of {MAX_FILES:,} files: use a part of them")
    visible = (entry for entry in entries if not entry.name.startswith((".", "__MACOSX")))
    return sorted(visible, key=lambda entry: entry.name)
