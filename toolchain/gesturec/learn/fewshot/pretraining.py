"""Contrastive training of the chip's few-shot encoders."""

import math

import numpy as np
import torch
from torch.nn import functional

from gesturec.convert.quantize import quantize
from gesturec.data import Dataset
from gesturec.learn.descent import Descent, falling, reproducible
from gesturec.learn.fewshot.encoders import sound_encoder, stroke_encoder
from gesturec.learn.fewshot.pairs import Batches, sound_batches, stroke_batches
from gesturec.learn.modules import Encoder, initialized
from gesturec.limits import Limits
from gesturec.model import FoilFrontEnd, Model, Network, Reference, SoundFrontEnd
from gesturec.progress import progress

_STROKE_STEPS = 6000
_SOUND_STEPS = 8000
_SIMULATED_PEOPLE = 1500
_TEMPERATURE = 0.08
_LEARNING_RATE = 6e-3
_CALIBRATION_BATCHES = 6
_LIMITS = Limits(ram_bytes=14_000)  # leaves an S32K142 room for the sound front end


def pretrain_encoder(
    dataset: Dataset | None, front_end: FoilFrontEnd | SoundFrontEnd, seed: int, effort: float = 1.0
) -> Model:
    """An int8 encoder with no classes yet, from simulated gestures and any real ones."""
    with reproducible(seed) as rng:
        if isinstance(front_end, SoundFrontEnd):
            people = max(8, round(_SIMULATED_PEOPLE * effort))
            batches = sound_batches(dataset, front_end, people, rng)
            network, steps, given = sound_encoder(), _SOUND_STEPS, front_end.quantization
        else:
            batches = stroke_batches(dataset, front_end, rng)
            network, steps, given = stroke_encoder(front_end), _STROKE_STEPS, None
        trained = _contrast(initialized(network, rng), batches, math.ceil(steps * effort))
        calibration = np.concatenate([batches() for _ in range(_CALIBRATION_BATCHES)])
        integer = quantize(trained, calibration, binary_input=given is None, input=given)
    return Model(front_end, integer, reference=Reference(trained), limits=_LIMITS)


def _contrast(network: Network, batches: Batches, steps: int) -> Network:
    """InfoNCE: each input must pick its partner out of the batch."""
    encoder = Encoder(network, batch_norm=True)

    def loss() -> torch.Tensor:
        vectors = encoder(torch.from_numpy(batches()))
        likeness = (vectors @ vectors.T / _TEMPERATURE).fill_diagonal_(-math.inf)
        return functional.cross_entropy(likeness, torch.arange(len(vectors)) ^ 1)

    with progress("Training the encoder", steps) as advance:
        Descent(encoder, weight_decay=0.05).run(loss, falling(_LEARNING_RATE, steps), advance)
    return encoder.network()
