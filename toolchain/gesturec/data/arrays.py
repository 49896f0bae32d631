"""Ready inputs: NumPy arrays, one gesture along the first axis."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from gesturec.data.bounds import MAX_BYTES, too_large
from gesturec.data.raster import foil_window
from gesturec.errors import InputError
from gesturec.model import ArrayFrontEnd, FoilFrontEnd, FrontEnd, Shape
from gesturec.progress import note

_MOSTLY = 0.7
_DAMAGE = (
    ValueError,
    EOFError,
    SyntaxError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
)


def load(path: Path) -> tuple[np.ndarray, tuple[str, ...] | None]:
    """The gestures of a .npy or .npz file, and their labels if it has any."""
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return checked(_read(file, path), str(path)), None
        with zipfile.ZipFile(path) as archive:
            names = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
            if "x" not in names:
                raise InputError(
                    f"{path} holds {', '.join(list(names)[:8]) or 'nothing'} but no x: "
                    "save it with numpy.savez(path, x=gestures, y=labels)"
                )
            values = checked(_read(archive.open(names["x"]), path), str(path))
            labels = _read(archive.open(names["y"]), path) if "y" in names else None
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or not NumPy's ({error}): save it again") from error
    return values, None if labels is None else _as_text(labels, len(values), path)


def checked(values: np.ndarray, name: str) -> np.ndarray:
    """`values` as float32, or as int8 if they are that, provided that they can be gestures."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {values.dtype} values: gestures must be real numbers")
    if values.ndim == 0 or values.size == 0:
        raise InputError(f"{name} holds no gestures: its shape is {values.shape}")
    if values.dtype == np.int8:
        return values
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, copy=False)
    finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    if not finite.all():
        raise InputError(
            f"{name}: gesture {finite.argmin()} holds NaN or infinity: correct or remove it"
        )
    return values


def natural_front_end(values: np.ndarray, foil: FoilFrontEnd) -> tuple[FrontEnd, Shape]:
    """Binary images of the foil's size get the foil's front end, and others stay arrays."""
    shape = values.shape[1:] or (1,)
    if _squeezed(shape) == _squeezed(foil.shape) and _is_binary(values):
        return foil, foil.shape
    if len(shape) > 3:
        raise InputError(
            f"a gesture of shape {shape} has too many axes: save [gestures, rows, columns] "
            "with an optional last axis of channels"
        )
    if len(shape) == 3 and shape[0] <= 4 < shape[2]:
        return ArrayFrontEnd(shape, (1, 2, 0)), (shape[1], shape[2], shape[0])
    rows, columns, channels = (1, 1, *shape) if len(shape) == 1 else (*shape, 1)[:3]
    return ArrayFrontEnd(shape), (rows, columns, channels)


def inputs(values: np.ndarray, front_end: FrontEnd, shape: Shape) -> np.ndarray:
    """Arrays in the layout of a network's input."""
    own = front_end.shape if isinstance(front_end, ArrayFrontEnd) else shape
    given = _squeezed(values.shape[1:])
    if isinstance(front_end, FoilFrontEnd):
        if not _is_binary(values):
            raise InputError("the model takes binary images: save ink as 1 and background as 0")
        values = (values > 0).astype(np.float32)
        if values.mean() > _MOSTLY:
            note("The images are mostly 1, which is ink: if they are dark on light, invert them")
        if given != _squeezed(own) and given == _squeezed(front_end.shape):
            images = np.zeros((len(values), *shape), np.float32)
            foil_window(images, front_end)[:] = values.reshape(-1, *front_end.shape)
            return images
    if given not in (_squeezed(own), (math.prod(own),)):
        raise InputError(
            f"the data has shape {values.shape}, but the model takes "
            f"(gestures, {', '.join(map(str, own))}): reshape or transpose it"
        )
    values = values.reshape(len(values), *own)
    if isinstance(front_end, ArrayFrontEnd) and front_end.axes:
        values = values.transpose(0, *(axis + 1 for axis in front_end.axes))
    return values.reshape(len(values), *shape).astype(np.float32, copy=False)


def _read(file: IO[bytes], path: Path) -> np.ndarray:
    """One array, after a look at its header: a small file can declare a vast one."""
    read_header = {(1, 0): npy.read_array_header_1_0}.get(
        npy.read_magic(file), npy.read_array_header_2_0
    )
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds pickled Python objects, which could run code: "
            "save numbers as a numeric array and labels with dtype=str"
        )
    if math.prod(shape) * max(dtype.itemsize, 4) > MAX_BYTES:
        raise too_large(path)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _as_text(labels: np.ndarray, count: int, path: Path) -> tuple[str, ...]:
    if labels.size != count or labels.shape[:1] != (count,):
        raise InputError(
            f"{path}: y has shape {labels.shape}, but x holds {count} gestures: give each one label"
        )
    if labels.dtype.kind == "f":
        if not np.isfinite(labels).all():
            raise InputError(f"{path}: y holds NaN or infinity: give each gesture a label")
        return tuple(str(label).removesuffix(".0") for label in labels.ravel())
    decoded = np.char.decode(labels, "utf-8") if labels.dtype.kind == "S" else labels
    return tuple(map(str, decoded.ravel().tolist()))


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _is_binary(values: np.ndarray) -> bool:
    """Ink is 1, or 255 as in an 8-bit image."""
    return any(((values == 0) | (values == ink)).all() for ink in (1, 255))
