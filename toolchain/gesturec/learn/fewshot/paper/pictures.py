"""Sounds and spectrogram pictures as the ResNet's square inputs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from gesturec.data import Dataset
from gesturec.data.pictures import open_picture
from gesturec.errors import InputError
from gesturec.progress import progress

Picture = np.ndarray | Path


def pictures_of(dataset: Dataset, tone_hz: int) -> Sequence[Picture]:
    """Spectrograms at their own small size. Picture files stay on disk until a batch wants them."""
    if dataset.pictures is not None:
        return dataset.pictures
    if dataset.sounds is None:
        raise InputError(
            f"the paper's recipe takes folders of WAV files or of spectrogram pictures, not "
            f"{dataset.kind}: for strokes, use --recipe best"
        )
    from gesturec.data.sound.paper import clip_picture

    pictures = []
    with progress("Reading sound", len(dataset)) as advance:
        for path in dataset.sounds:
            pictures.append(clip_picture(path, tone_hz))
            advance(1)
    return pictures


def batch_of(pictures: Iterable[Picture], size: int) -> torch.Tensor:
    opened = (open_picture(p) if isinstance(p, Path) else Image.fromarray(p) for p in pictures)
    resized = (p.resize((size, size), Image.Resampling.BILINEAR).convert("RGB") for p in opened)
    return torch.from_numpy(np.stack([np.asarray(picture) for picture in resized]))
