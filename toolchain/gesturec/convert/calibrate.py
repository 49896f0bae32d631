"""Quantizing a model that cannot be retrained: the cheapest form that measures close enough."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from gesturec.convert.equalize import equalize
from gesturec.convert.quantize import quantize, summing
from gesturec.convert.scales import Scheme
from gesturec.model import AveragePool, Network

_MOST_INPUTS = 2048
_MOST_MACS = 2**30

# A form is close enough within these margins of the best one.
_HARMLESS_ERROR = 0.03
_ERROR_MARGIN = 1.3
_AGREEMENT_MARGIN = 0.01


@dataclass(frozen=True)
class Loss:
    """int8 against float on `inputs` inputs of the calibration data.

    `relative_error` is the outputs' RMS error over their RMS; `largest_error` is in their own
    units; `agreement` is the share of inputs whose largest output is the same one.
    """

    inputs: int
    relative_error: float
    largest_error: float
    agreement: float


@dataclass(frozen=True, eq=False)
class Calibrated:
    network: Network
    scheme: Scheme
    loss: Loss


def calibrate(
    network: Network, inputs: np.ndarray, scheme: Scheme | None, *, binary_input: bool = False
) -> list[Calibrated]:
    """The forms of `network`, in order of preference; without a `scheme`, of both schemes."""
    count = min(_MOST_INPUTS, max(8, _MOST_MACS // max(sum(network.layer_macs), 1)))
    inputs = inputs[np.random.default_rng(0).permutation(len(inputs))[:count]]
    expected = network.run(inputs).astype(np.float64)
    forms = []
    for variants in _variants(network, inputs):
        for each in [scheme] if scheme else get_args(Scheme):
            options = [quantize(v, inputs, each, binary_input=binary_input) for v in variants]
            tried = (
                Calibrated(option, each, _loss(option, inputs, expected)) for option in options
            )
            forms.append(min(tried, key=lambda form: form.loss.relative_error))
    error = max(_HARMLESS_ERROR, _ERROR_MARGIN * min(form.loss.relative_error for form in forms))
    forms_within = [form for form in forms if form.loss.relative_error <= error]
    agreement = max(form.loss.agreement for form in forms_within) - _AGREEMENT_MARGIN
    return sorted(
        forms, key=lambda form: form not in forms_within or form.loss.agreement < agreement
    )


def _variants(network: Network, inputs: np.ndarray) -> Iterator[tuple[Network, ...]]:
    """Float networks with the same outputs, in groups of equal cost, the cheapest first."""
    yield network, equalize(network, inputs)
    # A mean of many values spans few steps of their scale; as a convolution it gets its own.
    layers = [
        summing(layer, network.shapes[index + 1][2])
        if isinstance(layer, AveragePool) and not any(layer.padding)
        else layer
        for index, layer in enumerate(network.layers)
    ]
    if layers != list(network.layers):
        finer = replace(network, layers=layers)
        yield finer, equalize(finer, inputs)


def _loss(network: Network, inputs: np.ndarray, expected: np.ndarray) -> Loss:
    stored = network.run(network.quantizations[0].quantize(inputs))
    errors = network.quantizations[-1].dequantize(stored) - expected
    return Loss(
        len(inputs),
        float(np.linalg.norm(errors) / (np.linalg.norm(expected) or 1)),
        float(np.abs(errors).max()),
        float((stored.argmax(axis=1) == expected.argmax(axis=1)).mean()),
    )
