"""Paths to binary images, bit for bit as foil_draw in firmware/foil.c makes them.

A path is scaled to its bounding box, keeping its proportions. Wherever it crosses a line through
pixel centres, the nearest pixel is inked, and so are the ends of each stroke. That gives thin
lines which do not depend on how densely the path was sampled.
"""

import numpy as np

from gesturec.errors import InputError
from gesturec.model import FoilFrontEnd, Shape

_FRACTION_BITS = 8
_PIXEL = 1 << _FRACTION_BITS
_HALF = _PIXEL // 2
_POINTS_AT_ONCE = 16384  # keeps the temporaries in the processor's cache


def draw(
    points: np.ndarray, pen_down: np.ndarray, foil: FoilFrontEnd, shape: Shape | None = None
) -> np.ndarray:
    """Draw paths of equal length: `points` [N, n, 2] as x, y at any scale and place, and
    `pen_down` [N, n], true where a point is joined to the one before.

    Returns uint8 [N, *shape] of 0 and 1; `shape` defaults to `foil.shape`.
    """
    count, length = pen_down.shape
    starts = np.arange(count + 1) * length
    return draw_ragged(points.reshape(-1, 2), pen_down.reshape(-1), starts, foil, shape)


def draw_ragged(
    points: np.ndarray,
    pen_down: np.ndarray,
    starts: np.ndarray,
    foil: FoilFrontEnd,
    shape: Shape | None = None,
) -> np.ndarray:
    """As `draw`, for paths laid end to end: path g is `points[starts[g]:starts[g + 1]]`."""
    images = np.zeros((len(starts) - 1, *(shape or foil.shape)), np.uint8)
    window = foil_window(images, foil)
    batches = np.unique(np.searchsorted(starts, np.arange(0, starts[-1], _POINTS_AT_ONCE)))
    for first, last in zip(batches, [*batches[1:], len(images)], strict=False):
        if first < last:
            part = slice(starts[first], starts[last])
            bounds = starts[first : last + 1] - starts[first]
            window[first:last] = _draw_batch(points[part], pen_down[part], bounds, foil)
    return images


def crossings_image(segments: np.ndarray, ends: np.ndarray, foil: FoilFrontEnd) -> np.ndarray:
    """One image [rows, columns] of loose `segments` [S, 2, 2], of which only `ends` [E, 2] count
    as the ends of strokes."""
    points = np.vstack([segments.reshape(-1, 2), ends])
    x, y = _fit(points, np.array([0]), np.array([len(points)]), foil)
    image, loose = np.zeros(foil.shape[:2], bool), 2 * len(segments)
    image[y[loose:] // _PIXEL, x[loose:] // _PIXEL] = True
    drawn = np.arange(len(points) - 1) % 2 == 0
    drawn[loose:] = False
    for along, across, pixels in (y, x, image), (x, y, image.T):
        _, lines, nearest = _crossings(along, across, drawn)
        pixels[lines, nearest] = True
    return image


def foil_window(inputs: np.ndarray, foil: FoilFrontEnd) -> np.ndarray:
    """A view of the middle of `inputs` [N, rows, columns, channels], where the image goes."""
    rows, columns, channels = inputs.shape[1:] if inputs.ndim == 4 else (0, 0, 0)
    if rows < foil.rows or columns < foil.columns or (foil.directions and channels != 4):
        raise InputError(
            f"the foil's image, of shape {foil.shape}, does not fit an input of shape "
            f"{inputs.shape[1:]}: choose a smaller --foil, or give ready inputs as .npy"
        )
    top, left = (rows - foil.rows) // 2, (columns - foil.columns) // 2
    return inputs[:, top : top + foil.rows, left : left + foil.columns]


def _draw_batch(
    points: np.ndarray, pen_down: np.ndarray, starts: np.ndarray, foil: FoilFrontEnd
) -> np.ndarray:
    sizes = np.diff(starts)
    x, y = _fit(points, starts[:-1], sizes, foil)
    joined = np.append(pen_down, False)
    joined[starts] = False
    origins = np.repeat(np.arange(len(sizes), dtype=np.int32) * (foil.rows * foil.columns), sizes)
    pixels = np.zeros((len(sizes) * foil.rows * foil.columns, foil.shape[2]), np.uint8)

    ends = np.flatnonzero(~(joined[:-1] & joined[1:]))
    pixels[origins[ends] + y[ends] // _PIXEL * foil.columns + x[ends] // _PIXEL] = 1
    for along, across, along_step, across_step in (x, y, 1, foil.columns), (y, x, foil.columns, 1):
        segments, lines, nearest = _crossings(along, across, joined[1:-1])
        inked = origins[segments] + lines * along_step + nearest * across_step
        if foil.directions:
            dx, dy = x[segments + 1] - x[segments], y[segments + 1] - y[segments]
            for channel, (ahead, aside) in enumerate([(dx, dy), (dy, dx), (-dx, dy), (-dy, dx)]):
                pixels[inked[2 * ahead >= np.abs(aside)], channel] = 1
        else:
            pixels.reshape(-1)[inked] = 1
    return pixels.reshape(-1, *foil.shape)


def _fit(
    points: np.ndarray, firsts: np.ndarray, sizes: np.ndarray, foil: FoilFrontEnd
) -> list[np.ndarray]:
    """x and y in 1/256 pixel. On whole numbers, float64 gives the chip's integer quotients."""
    axes = np.array(points.T, np.float64, order="C")
    lows = np.minimum.reduceat(axes, firsts, axis=1)
    extents = np.maximum.reduceat(axes, firsts, axis=1) - lows
    sides = np.array([[foil.columns], [foil.rows]]) * _PIXEL
    # A quarter pixel short of each edge, so that the outermost centre lines are still crossed.
    room_x, room_y = sides[:, 0] - _HALF
    wide = extents[0] * room_y >= extents[1] * room_x
    room = np.where(wide, float(room_x), float(room_y))
    extent = np.where(wide, extents[0], extents[1])
    extent[extent == 0] = 1
    margins = ((sides - (extents * room / extent).astype(np.int32)) // 2).astype(np.int32)
    axes -= np.repeat(lows, sizes, axis=1)
    axes *= np.repeat(room, sizes)
    axes /= np.repeat(extent, sizes)
    return list(axes.astype(np.int32) + np.repeat(margins, sizes, axis=1))


def _crossings(
    along: np.ndarray, across: np.ndarray, drawn: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each crossing of a centre line of one axis: its segment, its line, and the pixel on
    the other axis."""
    passed = (along + _HALF) >> _FRACTION_BITS
    counts = np.abs(np.diff(passed)) * drawn
    segments = np.repeat(np.arange(len(counts)), counts)
    first_lines = np.minimum(passed[:-1], passed[1:]) - np.cumsum(counts, dtype=np.int32) + counts
    lines = first_lines[segments] + np.arange(len(segments), dtype=np.int32)
    centres = (lines << _FRACTION_BITS) + _HALF
    before, after = centres - along[segments], along[1:][segments] - centres
    level = (across[segments] * after + across[1:][segments] * before) / (before + after)
    return segments, lines, level.astype(np.int32) >> _FRACTION_BITS
