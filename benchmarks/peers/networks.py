"""The networks of the kernel benchmark, each with its int8 inputs. Weights are random."""

from dataclasses import replace
from random import Random

import numpy as np

from gesturec.convert.quantize import quantize
from gesturec.learn import spaces
from gesturec.model import (
    ArrayFrontEnd,
    AveragePool,
    Conv,
    Dense,
    FoilFrontEnd,
    MaxPool,
    Model,
    Network,
    Weighted,
)

MOST_MACS = 500_000  # 25 ms for CMSIS-NN, which no search for a gesture model would accept
_CLUSTERS = 9
_SAME = (1, 1, 1, 1)
_NOISE_INPUTS = 8

# Rows and columns, input channels, output channels, window and stride.
INT8_CONVOLUTIONS = (
    (12, 8, 8, 3, 1),
    (16, 8, 16, 3, 2),
    (8, 16, 32, 3, 2),
    (6, 12, 24, 3, 1),
    (8, 32, 32, 3, 1),
    (8, 64, 64, 1, 1),
)


def reference_networks(gestures):
    """W1 to W4. They have no classifier; W4 takes noise, which leaves nothing to skip."""
    foil = FoilFrontEnd(columns=13, rows=13)
    images = gestures.inputs(foil, foil.shape)
    layers = {
        "W1": [_conv(8, 1), _pool(2), _conv(12, 8), _pool(3)],
        "W2": [_dense(64, 169, "relu"), _dense(117, 64)],
        "W3": [_conv(8, 1, _SAME), _conv(16, 8, _SAME, 2), _dense(12, 784)],
    }
    for name, network in layers.items():
        yield name, *_model(foil, Network(foil.shape, network), images, seed=0)
    convolutions = [_conv(8, 1, _SAME, 2), _conv(16, 8, _SAME, 2), _conv(32, 16, _SAME, 2)]
    network = Network((32, 32, 1), [*convolutions, AveragePool(size=(4, 4)), _dense(32, 32)])
    yield "W4", *_model_on_noise(network)


def int8_convolutions():
    for side, depth, channels, window, stride in INT8_CONVOLUTIONS:
        layer = _conv(channels, depth, (window // 2,) * 4, stride, window)
        name = f"{side}x{side}x{depth} to {channels}, {window}x{window}/{stride}"
        yield name, *_model_on_noise(Network((side, side, depth), [layer]))


def random_networks(gestures, seed):
    """Draws from the search space without end, from the two recipes in turn."""
    random, foil, count = Random(seed), FoilFrontEnd(), 0
    while True:
        recipe = ("best", "paper")[count % 2]
        config = spaces.space(recipe).sample(random)
        outline = spaces.skeleton(config, foil, foil.shape, recipe=recipe, clusters=_CLUSTERS)
        if outline is None or outline.macs > MOST_MACS:
            continue
        shape = outline.network.input_shape
        network = spaces.blueprint(config, shape, outline.network.output_size)
        model, inputs = _model(foil, network, gestures.inputs(foil, shape), random.getrandbits(32))
        classifier = replace(outline.classifier, prototypes=model.network.run(inputs[:_CLUSTERS]))
        if classifier.max_distances is not None:
            classifier = replace(classifier, max_distances=np.full(_CLUSTERS, 2**30, np.int32))
        count += 1
        yield f"R{count}", replace(model, classifier=classifier), inputs


def describe(network):
    """As in `c8 p2 d9`: convolutions and dense layers by their width, pools by their window."""
    return " ".join(
        f"{layer.kind[0]}{layer.channels}"
        if isinstance(layer, Weighted)
        else f"p{layer.size[0]}"
        if hasattr(layer, "size")
        else layer.kind
        for layer in network.layers
    )


def _model_on_noise(network):
    noise = np.random.default_rng(0).uniform(-1, 1, (_NOISE_INPUTS, *network.input_shape))
    return _model(ArrayFrontEnd(network.input_shape), network, noise.astype(np.float32), seed=0)


def _model(front_end, network, real_inputs, seed):
    rng = np.random.default_rng(seed)

    def filled(layer):
        if not isinstance(layer, Weighted):
            return layer
        weights = rng.normal(0, np.sqrt(2 / layer.weights[0].size), layer.weights.shape)
        bias = rng.normal(0, 0.1, layer.channels)
        return replace(layer, weights=weights.astype(np.float32), bias=bias.astype(np.float32))

    network = Network(network.input_shape, [filled(layer) for layer in network.layers])
    binary = isinstance(front_end, FoilFrontEnd)
    model = Model(front_end, quantize(network, real_inputs, binary_input=binary))
    return model, model.quantize_inputs(real_inputs)


def _conv(channels, depth, padding=(0, 0, 0, 0), stride=1, window=3):
    sliding = {"padding": padding, "stride": (stride, stride), "activation": "relu"}
    weights = np.zeros((channels, window, window, depth))
    return Conv(weights=weights, bias=np.zeros(channels), **sliding)


def _dense(size, depth, activation="none"):
    return Dense(weights=np.zeros((size, depth)), bias=np.zeros(size), activation=activation)


def _pool(size):
    return MaxPool(size=(size, size), stride=(size, size))
