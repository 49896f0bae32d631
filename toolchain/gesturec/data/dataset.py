"""Gestures of any kind, with what is known about each."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from gesturec.data import arrays, pictures
from gesturec.data.strokes import Strokes
from gesturec.errors import InputError
from gesturec.model import ArrayFrontEnd, FoilFrontEnd, FrontEnd, Shape, SoundFrontEnd

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class Recording:
    """Raw `scans`, uint16 [S, electrodes]: the rows of `foil`, then its columns.

    Gesture g was drawn during `scans[spans[g, 0]:spans[g, 1]]`.
    """

    scans: np.ndarray
    spans: np.ndarray
    foil: FoilFrontEnd


@dataclass(frozen=True, eq=False)
class Dataset:
    """Exactly one of `strokes`, `arrays`, `pictures` and `sounds` holds the gestures.

    Strokes that the front end recovered from raw scans come with their `recording`.
    `ids` are the names that the source gave them: sample values, or paths within the folder.
    """

    strokes: Strokes | None = None
    arrays: np.ndarray | None = None
    pictures: tuple[Path, ...] | None = None
    sounds: tuple[Path, ...] | None = None
    recording: Recording | None = None
    labels: tuple[str, ...] | None = None
    users: tuple[str, ...] | None = None
    ids: tuple[str, ...] | None = None
    simulated: bool = False

    def __len__(self) -> int:
        holders = (self.strokes, self.arrays, self.pictures, self.sounds)
        return next(len(holder) for holder in holders if holder is not None)

    @property
    def kind(self) -> str:
        """What the gestures are, in words for the user."""
        if self.strokes is not None:
            return "strokes" if self.recording is None else "raw foil scans"
        if self.arrays is not None:
            return "arrays"
        return "pictures" if self.sounds is None else "sounds"

    def select(self, indices: Sequence[int] | np.ndarray) -> "Dataset":
        """The gestures at `indices` (or where a mask is true), in that order."""
        chosen = np.arange(len(self))[np.asarray(indices) if len(indices) else slice(0)]
        recording = self.recording
        return replace(
            self,
            strokes=None if self.strokes is None else self.strokes.select(chosen),
            arrays=None if self.arrays is None else self.arrays[chosen],
            pictures=_pick(self.pictures, chosen),
            sounds=_pick(self.sounds, chosen),
            recording=recording and replace(recording, spans=recording.spans[chosen]),
            labels=_pick(self.labels, chosen),
            users=_pick(self.users, chosen),
            ids=_pick(self.ids, chosen),
        )

    def without_labels(self) -> "Dataset":
        return replace(self, labels=None)

    def required_labels(self, command: str) -> tuple[str, ...]:
        """The labels, for a command that cannot go on without them."""
        if self.labels is None:
            if self.strokes is not None:
                remedy = "add a label column, filled in for each"
            elif self.arrays is not None:
                remedy = "save them as y beside x in a .npz file"
            else:
                remedy = "put the files in one subfolder for each label"
            raise InputError(f"`{command}` needs a label for every gesture: {remedy}")
        return self.labels

    def fingerprint(self) -> str:
        """A hash of the gestures and who made them. Labels and file names do not count."""
        digest = hashlib.sha256(repr((self.kind, len(self), self.users)).encode())
        strokes = self.strokes
        held = [] if strokes is None else [strokes.points, strokes.pen_down, strokes.starts]
        for array in held if self.arrays is None else [self.arrays]:
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        for path in self.pictures or self.sounds or ():
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    def inputs(self, front_end: FrontEnd, shape: Shape) -> np.ndarray:
        """What a network with this front end and input shape sees: float32 [N, *shape]."""
        if self.arrays is not None:
            return arrays.inputs(self.arrays, front_end, shape)
        if self.strokes is not None and isinstance(front_end, FoilFrontEnd):
            return self.strokes.images(front_end, shape).astype(np.float32)
        if self.pictures is not None and not isinstance(front_end, SoundFrontEnd):
            return pictures.inputs(self.pictures, front_end, shape)
        if self.sounds is not None and isinstance(front_end, SoundFrontEnd):
            from gesturec.data import sound

            return sound.inputs(self.sounds, front_end).reshape(len(self), *shape)
        raise InputError(f"the data holds {self.kind}, but the model takes {_wanted(front_end)}")


def _wanted(front_end: FrontEnd) -> str:
    if isinstance(front_end, ArrayFrontEnd):
        return f"arrays of shape {front_end.shape}: give it a .npy or .npz file"
    if isinstance(front_end, SoundFrontEnd):
        return "sound: give it a folder of WAV files"
    return "touch gestures: give it strokes, a foil recording or pictures"


def _pick(items: tuple[_Item, ...] | None, indices: np.ndarray) -> tuple[_Item, ...] | None:
    return None if items is None else tuple(items[index] for index in indices.tolist())
