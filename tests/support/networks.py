"""Seeded integer models with awkward shapes and outputs that neither vanish nor saturate."""

import math
from dataclasses import replace

import numpy as np

from gesturec.model import (
    Add,
    ArrayFrontEnd,
    AveragePool,
    Classifier,
    Conv,
    Dense,
    DepthwiseConv,
    FoilFrontEnd,
    MaxPool,
    Model,
    Multiplier,
    Network,
    Normalize,
    Quantization,
    Reshape,
    Shift,
    Transpose,
)
from gesturec.model.classifier import peaks

COUNTS = (1, 2, 3, 4, 5, 7, 8, 12, 16)


def random_inputs(network, count, seed=0):
    rng = np.random.default_rng(seed)
    shape = (count, *network.input_shape)
    if network.binary_input:
        return (rng.random(shape) < rng.random((count, 1, 1, 1)) ** 2).astype(np.int8)
    return rng.integers(-128, 128, shape, np.int8)


class Builder:
    """Appends layers with random weights, scaled by what probe inputs give."""

    def __init__(self, shape, seed=0, binary=False, linear=False, pruned=0.0, lowest_weight=-127):
        self.rng = np.random.default_rng(seed)
        self.linear, self.pruned, self.lowest_weight = linear, pruned, lowest_weight
        self.layers = []
        source = Quantization() if binary else self._quantization()
        self.network = Network(shape, [Reshape(shape=shape)], source, binary)
        self.probes = random_inputs(self.network, 32, seed)

    @property
    def shape(self):
        return self.network.shapes[-1]

    def add(self, layer):
        self.layers.append(layer)
        self.network = replace(self.network, layers=self.layers)
        return self

    def conv(self, channels, size=(3, 3), **options):
        return self._weighted(Conv, (channels, *size, self.shape[2]), options)

    def depthwise(self, multiple=1, size=(3, 3), **options):
        return self._weighted(DepthwiseConv, (self.shape[2] * multiple, *size), options)

    def dense(self, size, **options):
        return self._weighted(Dense, (size, math.prod(self.shape)), options)

    def max_pool(self, size):
        return self.add(MaxPool(size=(size, size), stride=(size, size)))

    def residual(self, **options):
        skipped, first = len(self.layers), self.network.quantizations[-1]
        self.conv(self.shape[2], padding=(1, 1, 1, 1))
        output = self._quantization()
        rescales = Add.rescales_for(first, self.network.quantizations[-1], output)
        inputs = (skipped, len(self.layers))
        return self.add(Add(inputs=inputs, rescales=rescales, output=output, **options))

    def classifier(self, classes, metric="l2", reject=True):
        vectors = self.network.run(self.probes)
        plain = Classifier(tuple(map(str, range(classes))), vectors[:classes], metric=metric)
        if not reject:
            return plain
        limit = np.quantile(plain.distances(vectors).min(axis=1), 0.8)
        return replace(
            plain,
            max_distances=(limit * self.rng.uniform(0.8, 1, classes)).astype(np.int32),
            min_peak=int(np.quantile(peaks(vectors), 0.1)),
        )

    def _quantization(self):
        if self.linear:
            return Quantization(self.rng.uniform(0.03, 0.1), int(self.rng.integers(-128, 40)))
        return Quantization(1 / 16)

    def _weighted(self, kind, shape, options):
        weights = self.rng.normal(0, 55, shape).clip(self.lowest_weight, 127).astype(np.int8)
        weights[self.rng.random(shape) < self.pruned] = 0
        source = self.network.quantizations[-1]
        centred = self.network.trace(self.probes)[-1].astype(np.float32) - source.zero_point
        layer = kind(weights=weights, bias=np.zeros(shape[0], np.int32), **options)
        sums = layer.run_float(centred)
        middle = sums.mean(axis=(0, 1, 2))
        spread = max((sums - middle).std(), 8)
        bias = (self.rng.normal(0, spread / 2, shape[0]) - middle).astype(np.int32)
        if self.linear:
            count = shape[0] if self.rng.random() < 0.7 else 1
            rounding = "once" if kind is Dense and self.rng.random() < 0.5 else "twice"
            rescale = Multiplier.of(self.rng.uniform(25, 60, count) / spread, rounding)
        else:
            rescale = Shift(round(math.log2(spread / 45)))
        return self.add(replace(layer, bias=bias, rescale=rescale, output=self._quantization()))


def gesture_model(seed=0):
    """The shape of a typical search result, with random weights."""
    builder = Builder((13, 9, 1), seed, binary=True)
    builder.conv(12, padding=(1, 1, 1, 1), activation="relu").max_pool(2)
    builder.conv(16, activation="relu").dense(14, activation="relu").dense(9)
    return Model(FoilFrontEnd(), builder.network, builder.classifier(9))


def random_model(seed):
    """Any operators, in either quantization, with any kind of classifier."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def window():
        size = tuple(int(rng.integers(1, min(side, 4) + 1)) for side in builder.shape[:2])
        padding = tuple(int(rng.integers(side)) for side in np.repeat(size, 2))
        stride = (pick(1, 1, 2, 3), pick(1, 1, 2))
        return {"size": size, "stride": stride, "padding": pick(padding, (0, 0, 0, 0))}

    binary = pick(True, False)
    shape = (pick(1, 2, 5, 8, 13), pick(3, 7, 9, 13), pick(1, 1, 4) if binary else pick(1, 2, 3, 8))
    builder = Builder(
        shape, seed, binary, pick(True, False), pick(0, 0, 0.6), pick(-127, -127, -128)
    )
    for _ in range(rng.integers(4)):
        activation = pick("none", "relu", "relu", "relu6")
        match pick("conv", "conv", "conv", "depthwise", "max", "average", "residual", "layout"):
            case "conv":
                builder.conv(pick(*COUNTS), activation=activation, **window())
            case "depthwise":
                builder.depthwise(pick(1, 1, 2), activation=activation, **window())
            case "max":
                builder.add(MaxPool(activation=pick("none", "none", activation), **window()))
            case "average":
                builder.add(AveragePool(**window()))
            case "residual":
                builder.residual(activation=activation)
            case "layout":
                axes = tuple(map(int, rng.permutation(3)))
                builder.add(pick(Transpose(axes=axes), Reshape(shape=builder.shape[::-1])))
    if pick(True, False):
        builder.dense(pick(*COUNTS), activation="relu")
    if not builder.layers or math.prod(builder.shape) > 200 or pick(True, True, False):
        builder.dense(pick(*COUNTS))
    if rng.random() < 0.15:
        builder.add(Normalize())
    largest_output = Classifier(tuple(map(str, range(builder.network.output_size))))
    nearest = builder.classifier(pick(1, 3, 9), pick("l1", "l2"), reject=pick(True, False))
    classifier = pick(nearest, nearest, nearest, largest_output, None)
    return Model(ArrayFrontEnd(shape), builder.network, classifier)
