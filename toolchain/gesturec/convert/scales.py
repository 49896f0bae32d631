"""Choosing scales: try a few, from one that clips nothing downward, and keep the least error."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from gesturec.model import Quantization, Weighted
from gesturec.model.arithmetic import round_half_away

Scheme = Literal["power-of-two", "linear"]

_SHRINKS: dict[Scheme, tuple[float, ...]] = {
    "power-of-two": (1, 1 / 2, 1 / 4),
    "linear": (1, 0.94, 0.86, 0.75, 0.6),
}
_SMALLEST_SCALE = 2.0**-60  # stands in for the scale of values that are all zero
_STRATUM_SIZE = 4096
_PROBE_COUNT = 64
_UNSEEN_SHARE = 0.1  # weight of inputs that the probes never excite


def tensor_quantization(values: np.ndarray, scheme: Scheme, least: float = 0) -> Quantization:
    """The int8 form that changes `values` least, with a scale of at least `least`."""
    low, high = min(float(values.min()), 0), max(float(values.max()), 0)
    span = (high - low) / 255 if scheme == "linear" else max(high / 127, -low / 128)
    full = float(_representable(np.array(span), scheme))
    sample, counts = _stratified(values.ravel(), max(high, -low) / 2)

    def candidate(shrink: float) -> Quantization:
        scale = float(_representable(np.array(max(full * shrink, least)), scheme))
        zero_point = min(round(-low * shrink / scale) - 128, 127) if scheme == "linear" else 0
        return Quantization(scale, zero_point)

    def error(form: Quantization) -> float:
        return float(np.square((form.dequantize(form.quantize(sample)) - sample) / full) @ counts)

    return min(map(candidate, _SHRINKS[scheme]), key=error)


def weight_scales(layer: Weighted, inputs: np.ndarray, scheme: Scheme) -> np.ndarray:
    """The scales that change the layer's sums least: one for each channel, or one in all."""
    peaks = np.abs(layer.weights.reshape(layer.channels, -1)).max(axis=1).astype(np.float64)
    full = _representable((peaks if scheme == "linear" else peaks.max(keepdims=True)) / 127, scheme)
    candidates = _representable(np.outer(_SHRINKS[scheme], full), scheme)
    probes = inputs[:: math.ceil(len(inputs) / _PROBE_COUNT)]
    probes = probes / max(np.abs(probes).max(), _SMALLEST_SCALE)
    unseen_power = _UNSEEN_SHARE * np.square(probes).mean()

    def errors(scales: np.ndarray) -> np.ndarray:
        stored = rounded_weights(layer.weights, scales) * by_channel(scales, layer.weights)
        change = ((stored - layer.weights) / by_channel(full, layer.weights)).astype(np.float32)
        sums = replace(layer, weights=change, bias=np.zeros(layer.channels, np.float32))
        measured = sums.run_float(probes).reshape(-1, layer.channels).var(axis=0)
        unseen = unseen_power * np.square(change).reshape(layer.channels, -1).sum(axis=1)
        return (measured + unseen).reshape(len(scales), -1).sum(axis=1)

    best = np.argmin([errors(scales) for scales in candidates], axis=0)
    return candidates[best, np.arange(len(full))]


def rounded_weights(weights: np.ndarray, scales: np.ndarray, lowest: int = -127) -> np.ndarray:
    return round_half_away(weights / by_channel(scales, weights)).clip(lowest, 127).astype(np.int8)


def by_channel(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`values` shaped to broadcast along the output channels of `weights`."""
    return values.reshape(-1, *[1] * (weights.ndim - 1))


def _representable(scales: np.ndarray, scheme: Scheme) -> np.ndarray:
    """Linear scales are float32 values, so that TFLite and ONNX files hold them exactly."""
    scales = np.maximum(scales, _SMALLEST_SCALE)
    if scheme == "linear":
        return scales.astype(np.float32).astype(np.float64)
    return np.exp2(np.ceil(np.log2(scales)))


def _stratified(values: np.ndarray, edge: float) -> tuple[np.ndarray, np.ndarray]:
    """A small sample that keeps the rare large values, and how many values each stands for."""
    outer = np.abs(values) > edge
    rng = np.random.default_rng(0)
    samples, counts = [], []
    for stratum in (values[outer], values[~outer]):
        kept = rng.choice(stratum, _STRATUM_SIZE) if len(stratum) > _STRATUM_SIZE else stratum
        samples.append(kept)
        counts.append(np.full(len(kept), len(stratum) / max(len(kept), 1)))
    return np.concatenate(samples), np.concatenate(counts)
