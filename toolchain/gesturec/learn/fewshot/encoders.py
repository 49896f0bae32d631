"""The untrained few-shot encoders, sized for 1 ms (strokes) and 20 ms (sound) on the S32K142."""

import math

import numpy as np

from gesturec.model import (
    AveragePool,
    Conv,
    Dense,
    FoilFrontEnd,
    MaxPool,
    Network,
    Normalize,
    SoundFrontEnd,
)
from gesturec.model.operators import AnyLayer, Shape

_STROKE_CHANNELS = 16
_STROKE_VECTOR = 48
_STROKE_GRID = 6
_SOUND_VECTOR = 64


def stroke_encoder(foil: FoilFrontEnd) -> Network:
    """Local shapes, pooled to a coarse grid whatever the size of the foil."""
    rows, columns, channels = foil.shape
    side = max(2, math.ceil((max(rows, columns) - 2) / _STROKE_GRID))
    padding = (0, (2 - rows) % side, 0, (2 - columns) % side)
    pool = MaxPool(size=(side, side), stride=(side, side), padding=padding)
    return _with_head(foil.shape, [_conv(_STROKE_CHANNELS, 3, 3, channels), pool], _STROKE_VECTOR)


def sound_encoder() -> Network:
    """The first layer spans all speeds, so the others convolve along time alone."""
    along_time, halve = (1, 1, 0, 0), MaxPool(size=(2, 1), stride=(2, 1))
    layers: list[AnyLayer] = [
        _conv(48, 3, SoundFrontEnd.shape[1], 1, padding=along_time),
        _conv(64, 3, 1, 48, padding=along_time),
        halve,
        _conv(96, 3, 1, 64, padding=along_time),
        halve,
        _conv(96, 3, 1, 96, padding=along_time),
        AveragePool(size=(3, 1), stride=(3, 1)),
    ]
    return _with_head(SoundFrontEnd.shape, layers, _SOUND_VECTOR)


def _conv(*shape: int, padding: tuple[int, int, int, int] = (0, 0, 0, 0)) -> Conv:
    weights, bias = np.zeros(shape, np.float32), np.zeros(shape[0], np.float32)
    return Conv(weights=weights, bias=bias, padding=padding, activation="relu")


def _with_head(shape: Shape, layers: list[AnyLayer], size: int) -> Network:
    weights = np.zeros((size, Network(shape, layers).output_size), np.float32)
    head = Dense(weights=weights, bias=np.zeros(size, np.float32))
    return Network(shape, [*layers, head, Normalize()])
