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
_CALIBRATION_MACS = 2**27
_MEASURING_MACS = 2**29

# A form is close enough within these margins of the best one.
_HARMLESS_ERROR = 0.03
_ERROR_MARGIN = 1.3
_AGREEMENT_MARGIN = 0.01

_NEGLIGIBLE_SCORE = 10  # this far below the winner, a softmax gives less than 0.005%


@dataclass(frozen=True)
class Loss:
    """int8 against float on `inputs` inputs of the calibration data.

    `relative_error` is the outputs' RMS error over their RMS; `largest_error` is in their own
    units; `agreement` is the share of inputs whose largest output is the same one. With a `floor`,
    scores below it may saturate, and the errors take them for the floor.
    """

    inputs: int
    relative_error: float
    largest_error: float
    agreement: float
    floor: float | None


@dataclass(frozen=True, eq=False)
class Calibrated:
    network: Network
    scheme: Scheme
    loss: Loss


def calibrate(
    network: Network,
    inputs: np.ndarray,
    scheme: Scheme | None,
    *,
    binary_input: bool = False,
    is_classifier: bool = False,
) -> list[Calibrated]:
    """The forms of `network`, in order of preference; without a `scheme`, of both schemes."""

    def affordable(macs: int) -> int:
        return min(_MOST_INPUTS, max(16, macs // max(sum(network.layer_macs), 1)))

    inputs = inputs[
        np.random.default_rng(0).permutation(len(inputs))[: affordable(_MEASURING_MACS)]
    ]
    sample = inputs[: affordable(_CALIBRATION_MACS)]
    groups = list(_variants(network, sample))
    expected = network.run(inputs).astype(np.float64)

    def closest(variants: tuple[Network, ...], scheme: Scheme, floor: float | None) -> Calibrated:
        options = [
            quantize(variant, sample, scheme, binary_input=binary_input, output_floor=floor)
            for variant in variants
        ]
        best = min(options, key=lambda form: _loss(form, sample, expected, floor).relative_error)
        return Calibrated(best, scheme, _loss(best, inputs, expected, floor))

    def ranked(floor: float | None) -> list[Calibrated]:
        schemes = [scheme] if scheme else get_args(Scheme)
        return _ranked([closest(group, each, floor) for group in groups for each in schemes])

    forms = ranked(None)
    # Scores that fall far below every winner can take most of the output's 256 steps.
    floor = float(expected.max(axis=1).min()) - _NEGLIGIBLE_SCORE
    to_beat = forms[0].loss.agreement + _AGREEMENT_MARGIN
    if is_classifier and to_beat < 1 and expected.min() < floor:
        focused = ranked(floor)
        if focused[0].loss.agreement > to_beat:
            return focused
    return forms


def _ranked(forms: list[Calibrated]) -> list[Calibrated]:
    """Those that are close enough first, and otherwise in the order given."""
    error = max(_HARMLESS_ERROR, _ERROR_MARGIN * min(form.loss.relative_error for form in forms))
    close = [form for form in forms if form.loss.relative_error <= error]
    agreement = max(form.loss.agreement for form in close) - _AGREEMENT_MARGIN
    return sorted(forms, key=lambda form: form not in close or form.loss.agreement < agreement)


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


def _loss(network: Network, inputs: np.ndarray, expected: np.ndarray, floor: float | None) -> Loss:
    stored = network.run(network.quantizations[0].quantize(inputs))
    given, wanted = network.quantizations[-1].dequantize(stored), expected[: len(inputs)]
    if floor is not None:
        given, wanted = np.maximum(given, floor), np.maximum(wanted, floor)
    return Loss(
        len(inputs),
        float(np.linalg.norm(given - wanted) / (np.linalg.norm(wanted) or 1)),
        float(np.abs(given - wanted).max()),
        float((stored.argmax(axis=1) == wanted.argmax(axis=1)).mean()),
        floor,
    )
