"""A drawing of any size and pen as the thin lines that the foil's front end would make of it."""

import numpy as np

from gesturec.data.raster import crossings_image
from gesturec.model import FoilFrontEnd

_DETAIL = 5  # pixels that are thinned, along one of the foil's
_NEIGHBOURS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]  # y, x


def redrawn(ink: np.ndarray, foil: FoilFrontEnd) -> np.ndarray:
    """`ink` [rows, columns] of bools, as the foil's image [rows, columns]."""
    if not ink.any():
        return np.zeros(foil.shape[:2], bool)
    lines = np.pad(_thinned(_scaled(ink, foil)), 1)
    places = np.argwhere(lines)
    steps = np.array(_NEIGHBOURS[:4])
    reached = places[:, None] + steps
    joined = lines[reached[..., 0], reached[..., 1]]
    around = places[:, None] + _NEIGHBOURS
    ends = places[lines[around[..., 0], around[..., 1]].sum(axis=1) < 2]
    segments = np.stack([places[joined.nonzero()[0]], reached[joined]], axis=1)
    return crossings_image(segments[..., ::-1], ends[:, ::-1], foil)


def _scaled(ink: np.ndarray, foil: FoilFrontEnd) -> np.ndarray:
    from PIL import Image

    picture = Image.fromarray(ink)
    picture = picture.crop(picture.getbbox()).convert("F")
    scale = _DETAIL * min(foil.columns / picture.width, foil.rows / picture.height)
    columns, rows = (max(round(side * scale), 1) for side in picture.size)
    cover = np.asarray(picture.resize((columns, rows), Image.Resampling.BILINEAR))
    # A line through a pixel covers about the mean weighted by ink; one that grazes it, far less.
    return cover >= 0.5 * np.square(cover).sum() / cover.sum()


def _removable() -> np.ndarray:
    """Guo and Hall's two passes of thinning, by the bits of a pixel's eight neighbours."""
    n, ne, e, se, s, sw, w, nw = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    runs = sum([~n & (ne | e), ~e & (se | s), ~s & (sw | w), ~w & (nw | n)])
    pairs = np.minimum(sum([nw | n, ne | e, se | s, sw | w]), sum([n | ne, e | se, s | sw, w | nw]))
    simple = (runs == 1) & (pairs >= 2) & (pairs <= 3)
    return np.array([simple & ~((s | sw | ~nw) & w), simple & ~((n | ne | ~se) & e)])


_REMOVABLE = _removable()


def _thinned(ink: np.ndarray) -> np.ndarray:
    padded = np.pad(ink, 1)
    pixels, places = padded.reshape(-1), np.flatnonzero(padded)
    offsets = np.array(_NEIGHBOURS) @ [padded.shape[1], 1]
    count = None
    while count != len(places):
        count = len(places)
        for removable in _REMOVABLE:
            gone = removable[np.packbits(pixels[places[:, None] + offsets], bitorder="little")]
            pixels[places[gone]] = False
            places = places[~gone]
    return padded[1:-1, 1:-1]
