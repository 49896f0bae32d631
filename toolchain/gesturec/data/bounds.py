"""How much data the readers take."""

from pathlib import Path

from gesturec.errors import InputError

MAX_BYTES = 2**30  # of one file, unpacked
MAX_CELLS = 250_000_000  # of one table
MAX_FILES = 500_000  # in one folder
MAX_PIXELS = 64_000_000  # of one picture


def too_large(path: Path) -> InputError:
    return InputError(
        f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GiB: split it into parts"
    )
