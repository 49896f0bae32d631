"""Picture files as network inputs."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gesturec.data.bounds import MAX_PIXELS
from gesturec.data.centre_lines import redrawn
from gesturec.data.raster import foil_window
from gesturec.errors import InputError
from gesturec.model import ArrayFrontEnd, FoilFrontEnd, FrontEnd, Shape
from gesturec.model.foil_settings import MAX_ELECTRODES

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp"}
_LOOKED_AT = 64  # pictures that decide the front end


def open_picture(path: Path) -> "Image":
    """A picture with 8 bits a channel, as `L` or `RGB`, upright and with no transparency."""
    from PIL import Image, ImageOps

    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=["PNG", "JPEG", "BMP"]) as file,
        ):
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError(f"the limit is {MAX_PIXELS:,} pixels")
            picture = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels: scale it down") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not a readable picture ({error}): remove it") from error
    if picture.mode.startswith("I"):
        levels = np.asarray(picture)
        return Image.fromarray((levels >> 8 if levels.max() > 255 else levels).astype(np.uint8))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        grey, alpha = np.asarray(picture.convert("LA")).reshape(-1, 2).T
        light_ink = alpha.any() and np.average(grey, weights=alpha) > 127 and np.median(alpha) < 128
        paper = Image.new("RGBA", picture.size, "black" if light_ink else "white")
        picture = Image.alpha_composite(paper, picture)
    return picture if picture.mode == "L" else picture.convert("RGB")


def natural_front_end(paths: Sequence[Path], foil: FoilFrontEnd) -> tuple[FrontEnd, Shape]:
    """Small pictures of one size keep their pixels; others are redrawn as the foil would."""
    sample = [_grey(path) for path in paths[:: -(-len(paths) // _LOOKED_AT)]]
    rows, columns = size = sample[0].shape
    if any(grey.shape != size for grey in sample) or max(size) > MAX_ELECTRODES:
        return foil, foil.shape
    if all(len(np.unique(grey)) <= 2 for grey in sample):
        if size == foil.shape[:2]:
            return foil, foil.shape
        if size == (max(foil.shape[:2]),) * 2 and not any(_spills(grey, foil) for grey in sample):
            return foil, (rows, columns, 1)
    return ArrayFrontEnd((rows, columns, 1)), (rows, columns, 1)


def inputs(paths: Sequence[Path], front_end: FrontEnd, shape: Shape) -> np.ndarray:
    """Binary ink for the foil's front end; otherwise brightness from 0 to 1."""
    if isinstance(front_end, ArrayFrontEnd):
        return _brightness(paths, front_end, shape)
    assert isinstance(front_end, FoilFrontEnd)
    if front_end.directions:
        raise InputError(
            "the model needs the direction of each stroke, which pictures do not hold: "
            "give it strokes or a foil recording"
        )
    images = np.zeros((len(paths), *shape), np.float32)
    for image, window, path in zip(images, foil_window(images, front_end), paths, strict=True):
        ink = _ink(_grey(path))
        if ink.shape == image.shape[:2]:
            image[:] = ink[..., None]
        else:
            window[:] = (ink if ink.shape == window.shape[:2] else redrawn(ink, front_end))[
                ..., None
            ]
    return images


def _grey(path: Path) -> np.ndarray:
    return np.asarray(open_picture(path).convert("L"))


def _ink(grey: np.ndarray) -> np.ndarray:
    """Ink is the rarer of light and dark."""
    light = grey > (int(grey.min()) + int(grey.max())) // 2
    return light if light.mean() <= 0.5 else ~light


def _spills(grey: np.ndarray, foil: FoilFrontEnd) -> bool:
    ink = _ink(grey)[None, ..., None]
    return bool(ink.sum() > foil_window(ink, foil).sum())


def _brightness(paths: Sequence[Path], front_end: ArrayFrontEnd, shape: Shape) -> np.ndarray:
    if len(shape) != 3 or shape[2] not in (1, 3):
        raise InputError(
            f"the model takes arrays of shape {front_end.shape}, not pictures: give it a .npy file"
        )
    rows, columns, channels = shape
    images = np.empty((len(paths), *shape), np.float32)
    for image, path in zip(images, paths, strict=True):
        picture = open_picture(path).convert("L" if channels == 1 else "RGB")
        image[:] = np.asarray(picture.resize((columns, rows))).reshape(shape) / 255
    return images
