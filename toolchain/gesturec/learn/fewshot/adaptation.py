"""Fitting an encoder to the task at hand, at no cost on the chip.

FiLM scales and shifts each feature for a task. This does the same with a full matrix, in closed
form: directions in which the examples of one gesture differ are shrunk. The map is linear, so it
folds into the last dense layer.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gesturec.convert.quantize import requantize
from gesturec.data.sound.variation import vary_images
from gesturec.model import Dense, Model, Normalize, Reference, SoundFrontEnd

_VARIATIONS = 8
_MOST_EXAMPLES = 8  # of one gesture; more add time and nothing else
_SHRINKAGE = 4.0  # toward no change, in units of the mean variance
_CENTRING = 0.5


def can_adapt(model: Model) -> bool:
    """Whether this is a sound encoder from `pretrain`, with no prototypes to invalidate."""
    return (
        isinstance(model.front_end, SoundFrontEnd)
        and model.classifier is None
        and model.reference is not None
        and list(map(type, model.reference.network.layers[-2:])) == [Dense, Normalize]
    )


def adapted(model: Model, examples: Mapping[str, np.ndarray]) -> Model:
    """The encoder, fitted to these gestures' real inputs."""
    assert model.reference is not None
    network = model.reference.network
    *body, head, normalize = network.layers
    assert isinstance(head, Dense)
    unscaled, rng = replace(network, layers=[*body, head]), np.random.default_rng(0)

    means, deviations = [], []
    for inputs in examples.values():
        inputs = inputs[:_MOST_EXAMPLES]
        varied = vary_images(inputs.repeat(_VARIATIONS, axis=0), rng)
        vectors = unscaled.run(np.concatenate([inputs, varied])).astype(np.float64)
        means.append(vectors.mean(axis=0))
        deviations.append(vectors - means[-1])
    variances, axes = np.linalg.eigh(np.cov(np.concatenate(deviations).T))
    # No gain is above 1, so the layer's integer scales still hold.
    gains = 1 / np.sqrt(1 + variances.clip(0) / (_SHRINKAGE * variances.mean() + 1e-12))
    whitening = (axes * gains @ axes.T).astype(np.float32)
    # What a few gestures have in common is their meaning; what many have is the person and room.
    centre = _CENTRING * (1 - 1 / len(means)) * np.mean(means, axis=0, dtype=np.float32)

    head = replace(head, weights=whitening @ head.weights, bias=whitening @ (head.bias - centre))
    network = replace(network, layers=[*body, head, normalize])
    integer = model.network.layers
    folded = [*integer[:-2], requantize(network, model.network).layers[-2], integer[-1]]
    return replace(
        model, network=replace(model.network, layers=folded), reference=Reference(network)
    )
