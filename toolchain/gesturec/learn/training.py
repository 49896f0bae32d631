"""What the two recipes' training has in common."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from gesturec.learn.lesson import Lesson
from gesturec.learn.modules import initialized, weighted_layers, with_layers
from gesturec.learn.spaces import blueprint, latent_size
from gesturec.learn.surgery import inherited
from gesturec.model import Model, Network
from gesturec_nas.space import Config

KeepGoing = Callable[[int, float], bool]

LEAST_ERROR = 1e-4  # the search models the logarithm


@dataclass(frozen=True, eq=False)
class Trained:
    """`error` is what the search minimises; `pixel_error` is the share of input values that the
    decoder gets wrong. Both are of the int8 encoder, on held-out gestures, and need no labels.
    `stability` is from 0 to 1 for each of the model's clusters.
    """

    model: Model
    error: float
    pixel_error: float
    stability: tuple[float, ...]


def untrained(lesson: Lesson, config: Config, *, pruned: bool = True) -> Network:
    latent = latent_size(config, lesson.recipe, lesson.clusters)
    return blueprint(config, lesson.inputs.shape, latent, pruned=pruned)


def first_weights(lesson: Lesson, config: Config, parent: Model | None, rng: Generator) -> Network:
    """The encoder at its width before pruning, for inputs scaled to a magnitude of 1."""
    network = initialized(untrained(lesson, config, pruned=False), rng)
    return network if parent is None else inherited(network, weights_of(lesson, parent))


def weights_of(lesson: Lesson, model: Model) -> Network:
    """A model's float encoder, for inputs scaled to a magnitude of 1."""
    assert model.reference is not None
    return with_gain(model.reference.network, lesson.inputs.magnitude)


def with_gain(network: Network, gain: float) -> Network:
    """The network that first multiplies its input by `gain`."""
    first = weighted_layers(network)[0]
    return with_layers(network, {0: replace(first, weights=first.weights * np.float32(gain))})


def scaled_inputs(lesson: Lesson, packed: np.ndarray, device: str) -> Tensor:
    return torch.from_numpy(lesson.inputs.real(packed) / lesson.inputs.magnitude).to(device)


def levels(lesson: Lesson, scaled: Tensor) -> Tensor:
    """Flat inputs from 0 to 1: what a decoder has to give back."""
    inputs = lesson.inputs
    if inputs.binary:
        return scaled.flatten(1)
    real = scaled.flatten(1) * inputs.magnitude
    return ((real - inputs.low) / (inputs.high - inputs.low)).clamp(0, 1)


@torch.no_grad()
def pixel_error(lesson: Lesson, network: Network, decoder: torch.nn.Module, device: str) -> float:
    """The share of held-out pixels that come back on the wrong side of the middle."""
    packed = lesson.gestures.for_scoring().inputs
    vectors = network.quantizations[-1].dequantize(network.run(lesson.inputs.integers(packed)))
    rebuilt = decoder(torch.from_numpy(vectors).to(device)) > 0
    wrong = rebuilt != (levels(lesson, scaled_inputs(lesson, packed, device)) > 0.5)
    return max(float(wrong.float().mean()), LEAST_ERROR)


def step_seconds(network: Network, batch: int) -> float:
    """A fixed model of what a training step costs on one core.

    Budgets are turned into steps by this and not by a clock, so that results can be repeated.
    """
    values = sum(map(math.prod, network.shapes))
    return (
        1e-4 * (3 + len(network.layers)) + batch * (sum(network.layer_macs) + 40 * values) * 7e-11
    )
