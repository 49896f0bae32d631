"""Compiler outputs kept between runs. Any number of processes may share the folder."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from gesturec.errors import InputError
from gesturec.files import write_file

_SHELF_BYTES = 2**20  # of 256 shelves, so that trimming never lists the whole cache
_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    return Path(os.environ.get("GESTUREC_CACHE") or user_cache_path("gesturec"))


def cached(ingredients: Iterable[str | bytes], make: Callable[[], bytes]) -> bytes:
    """What `make` returned for the same ingredients before, or else returns now."""
    key = hashlib.sha256()
    for part in ingredients:
        key.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    path = cache_folder() / "objects" / key.hexdigest()[:2] / key.hexdigest()
    with suppress(OSError):
        entry = path.read_bytes()
        content = entry[_CHECKSUM_BYTES:]
        if entry[:_CHECKSUM_BYTES] == hashlib.sha256(content).digest():
            os.utime(path)
            return content
    content = make()
    # A cache that is read-only, or that another process is trimming, only costs time.
    with suppress(OSError, InputError):
        write_file(path, hashlib.sha256(content).digest() + content)
        _trim(path.parent)
    return content


def _trim(shelf: Path) -> None:
    """Drop the entries that were used longest ago, but never the newest."""
    entries = sorted(
        ((path.stat(), path) for path in shelf.iterdir()), key=lambda e: -e[0].st_mtime
    )
    held = 0
    for status, path in entries:
        if held > _SHELF_BYTES:
            path.unlink()
        held += status.st_size
