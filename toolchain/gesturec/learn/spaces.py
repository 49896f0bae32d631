"""The networks that the search may choose from, and their integer form before any training."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from gesturec.convert.scales import Scheme
from gesturec.errors import InputError
from gesturec.model import (
    Activation,
    Classifier,
    Conv,
    Dense,
    FoilFrontEnd,
    FrontEnd,
    MaxPool,
    Model,
    Multiplier,
    Network,
    Quantization,
    Shape,
    Shift,
    Weighted,
)
from gesturec.model.checks import require
from gesturec_nas.space import Choice, Config, Parameter, Range, Space

Recipe = Literal["best", "paper"]

MAX_EFFORT = 100
MAX_CLUSTERS = 256
MAX_INPUT_SIZE = 2**14

_CHANNELS = (4, 8, 12, 16, 20, 24, 32, 48)
_UNITS = (8, 12, 16, 20, 24, 28, 32, 40, 48, 64, 96, 128)
_POOLS = {"2/2": (2, 2), "3/2": (3, 2), "2/1": (2, 1)}  # window, stride
_TRAINING_SETTINGS = {"learning_rate", "weight_decay", "batch_size", "reconstruction", "pruning"}
_MAX_WEIGHTS = 2**21  # more than the flash of any board holds
_MAX_MACS = 2**22  # more could not be trained in the seconds that a trial has

_Step = Conv | Dense | MaxPool


def check_request(
    count: int, shape: Shape, recipe: str, clusters: int | str, quantization: str
) -> None:
    """Refuse what cannot be learned from `count` gestures of this shape, whatever they hold."""
    check_recipe(recipe)
    require(
        quantization in get_args(Scheme),
        f"there is no quantization {quantization!r}: choose power-of-two or linear",
    )
    require(
        clusters == "auto" or (isinstance(clusters, int) and 2 <= clusters <= MAX_CLUSTERS),
        f"--clusters must be auto or a number from 2 to {MAX_CLUSTERS}, not {clusters!r}",
    )
    least = clusters if isinstance(clusters, int) else 2
    require(
        count >= least,
        f"{count} gestures are too few for {least} clusters: record more, or lower --clusters",
    )
    size = math.prod(shape)
    require(
        size <= MAX_INPUT_SIZE,
        f"an input of {size:,} values is too large to train on: reduce it to {MAX_INPUT_SIZE:,}",
    )


def space(recipe: Recipe) -> Space:
    """Both families of autoencoder and their training settings. Widths count after pruning."""
    check_recipe(recipe)
    parameters: list[Parameter] = [Choice("family", ["cae", "dae"])]
    parameters += _convolution(1, ("family", ["cae"]))
    parameters += [Choice("conv2", [False, True], when=("family", ["cae"]))]
    parameters += _convolution(2, ("conv2", [True]))
    parameters += [Choice("conv3", [False, True], when=("conv2", [True]))]
    parameters += _convolution(3, ("conv3", [True]))
    parameters += [
        Choice("hidden", [False, True], when=("family", ["cae"])),
        Choice("hidden_units", _UNITS, when=("hidden", [True])),
        Choice("dense1_units", _UNITS, when=("family", ["dae"])),
        Choice("dense2", [False, True], when=("family", ["dae"])),
        Choice("dense2_units", _UNITS, when=("dense2", [True])),
        Range("pruning", 0.0, 0.5),
    ]
    if recipe == "paper":
        parameters += [
            Choice("latent", [4, 8, 12, 16, 24, 32, 64, 117]),
            Range("learning_rate", 0.001, 0.02, log=True),
            Range("weight_decay", 0.0001, 0.1, log=True),
            Choice("batch_size", [16, 32, 64]),
        ]
    else:
        parameters += [
            Range("learning_rate", 0.008, 0.05, log=True),
            Range("weight_decay", 0.003, 0.1, log=True),
            Range("reconstruction", 0.02, 1.0, log=True),
        ]
    return Space(parameters)


def starting_points(recipe: Recipe) -> list[Config]:
    """Networks known to train well, from small to large."""
    check_recipe(recipe)
    networks: list[Config] = [
        {"family": "dae", "dense1_units": 16, "dense2": False},
        _cae((8, 1, "same", "3/2"), (8, 1, "valid", "2/2"), hidden=16),
        _cae((8, 1, "same", "3/2"), (16, 1, "valid", "2/2"), hidden=24),
        _cae((12, 1, "same", "3/2"), (24, 1, "valid", "2/2"), hidden=48),
        _cae((12, 1, "same", "2/2"), (16, 1, "valid", "2/1"), hidden=28),
        _cae((8, 2, "same", "none"), (16, 2, "same", "none"), (24, 2, "same", "2/2"), hidden=24),
        _cae((16, 1, "same", "2/2"), (32, 1, "valid", "2/1"), hidden=48),
    ]
    settings: Config = {"learning_rate": 0.025, "weight_decay": 0.03, "reconstruction": 0.1}
    if recipe == "paper":
        settings = {"learning_rate": 0.005, "weight_decay": 0.001, "batch_size": 32, "latent": 12}
    return [network | settings | {"pruning": 0.0} for network in networks]


def architecture(config: Config) -> Hashable:
    """The part of a config that decides what the network costs."""
    return tuple(sorted(item for item in config.items() if item[0] not in _TRAINING_SETTINGS))


def input_shape(recipe: Recipe, front_end: FrontEnd, shape: Shape) -> Shape:
    """The paper pads the foil's image to a square."""
    if recipe == "paper" and isinstance(front_end, FoilFrontEnd):
        return max(shape[:2]), max(shape[:2]), shape[2]
    return shape


def latent_size(config: Config, recipe: Recipe, clusters: int) -> int:
    """A student's vector has one axis for each cluster."""
    return int(config["latent"]) if recipe == "paper" else clusters


def numbered_classes(centroids: np.ndarray) -> Classifier:
    return Classifier(tuple(map(str, range(len(centroids)))), centroids, numbered=True)


def blueprint(config: Config, shape: Shape, latent: int, *, pruned: bool = True) -> Network:
    """The float encoder with all weights zero. Before pruning, its hidden layers are wider."""
    return Network(shape, _layers(config, shape, latent, 1 if pruned else 1 - _pruning(config)))


def skeleton(
    config: Config,
    front_end: FrontEnd,
    shape: Shape,
    *,
    recipe: Recipe,
    clusters: int,
    quantization: Scheme = "power-of-two",
) -> Model | None:
    """An untrained model that costs what the trained one will; None if it cannot be built."""
    shape = input_shape(recipe, front_end, shape)
    latent = latent_size(config, recipe, clusters)
    try:
        layers = [
            _integer(layer, quantization) if isinstance(layer, Weighted) else layer
            for layer in _layers(config, shape, latent, 1)
        ]
        binary = isinstance(front_end, FoilFrontEnd)
        network = Network(shape, layers, Quantization(), binary)
    except InputError:
        return None
    if sum(network.layer_macs) > _MAX_MACS:
        return None
    classifier = numbered_classes(np.ones((clusters, latent), np.int8))
    if recipe == "best":
        classifier = replace(classifier, max_distances=np.ones(clusters, np.int32), min_peak=1)
    return Model(front_end, network, classifier)


def check_effort(effort: float) -> None:
    require(
        0 < effort <= MAX_EFFORT, f"--effort must be above 0 and at most {MAX_EFFORT}, not {effort}"
    )


def check_recipe(recipe: str) -> None:
    require(recipe in get_args(Recipe), f"there is no recipe {recipe!r}: choose best or paper")


def _pruning(config: Config) -> float:
    return float(config.get("pruning", 0))


def _convolution(number: int, when: tuple[str, list[bool] | list[str]]) -> list[Parameter]:
    return [
        Choice(f"conv{number}_channels", _CHANNELS, when=when),
        Choice(f"conv{number}_kernel", [3, 5] if number == 1 else [2, 3], when=when),
        Choice(f"conv{number}_stride", [1, 2], when=when),
        Choice(f"conv{number}_padding", ["same", "valid"], when=when),
        Choice(f"conv{number}_pool", ["none", *_POOLS], when=when),
    ]


def _cae(*convolutions: tuple[int, int, str, str], hidden: int) -> Config:
    config: Config = {"family": "cae", "conv2": False, "hidden": True, "hidden_units": hidden}
    config["conv3"] = False
    for number, (channels, stride, padding, pool) in enumerate(convolutions, 1):
        name = f"conv{number}"
        config |= {name: True} if number > 1 else {}
        config |= {f"{name}_channels": channels, f"{name}_kernel": 3, f"{name}_stride": stride}
        config |= {f"{name}_padding": padding, f"{name}_pool": pool}
    return config


def _layers(config: Config, shape: Shape, latent: int, kept: float) -> list[_Step]:
    layers: list[_Step] = []

    def add(layer: _Step) -> None:
        nonlocal shape
        shape = layer.output_shape(shape)
        layers.append(replace(layer, inputs=(len(layers),)))

    def add_dense(units: int, activation: Activation) -> None:
        weights, bias = _zeros(units, math.prod(shape))
        add(Dense(weights=weights, bias=bias, activation=activation))

    for name in ("conv1", "conv2", "conv3"):
        if f"{name}_channels" in config:
            add(_conv(config, name, shape, round(int(config[f"{name}_channels"]) / kept)))
            if config[f"{name}_pool"] != "none":
                add(_pool(*_POOLS[str(config[f"{name}_pool"])], shape))
    for name in ("hidden_units", "dense1_units", "dense2_units"):
        if name in config:
            add_dense(round(int(config[name]) / kept), "relu")
    add_dense(latent, "none")
    return layers


def _conv(config: Config, name: str, shape: Shape, channels: int) -> Conv:
    height, width = _along_axes(int(config[f"{name}_kernel"]), shape)
    weights, bias = _zeros(channels, height, width, shape[2])
    same = ((height - 1) // 2, height // 2, (width - 1) // 2, width // 2)
    return Conv(
        weights=weights,
        bias=bias,
        stride=_along_axes(int(config[f"{name}_stride"]), shape),
        padding=same if config[f"{name}_padding"] == "same" else (0, 0, 0, 0),
        activation="relu",
    )


def _pool(window: int, stride: int, shape: Shape) -> MaxPool:
    """Padded below and to the right where the last row or column would be lost."""
    size, step = _along_axes(window, shape), _along_axes(stride, shape)
    bottom, right = ((size[axis] - shape[axis]) % step[axis] for axis in (0, 1))
    return MaxPool(size=size, stride=step, padding=(0, bottom, 0, right))


def _along_axes(extent: int, shape: Shape) -> tuple[int, int]:
    """A window or stride does not extend along an axis of one value, as in a signal."""
    require(shape[0] * shape[1] > 1, "a single position has no neighbours")
    return extent if shape[0] > 1 else 1, extent if shape[1] > 1 else 1


def _zeros(*shape: int) -> tuple[np.ndarray, np.ndarray]:
    require(math.prod(shape) <= _MAX_WEIGHTS, "a layer is too large")
    return np.zeros(shape, np.float32), np.zeros(shape[0], np.float32)


def _integer(layer: Conv | Dense, quantization: Scheme) -> Conv | Dense:
    linear = quantization == "linear"
    return replace(
        layer,
        weights=np.ones(layer.weights.shape, np.int8),
        bias=np.ones(layer.channels, np.int32),
        rescale=Multiplier.of(np.full(layer.channels, 0.01)) if linear else Shift(7),
        output=Quantization(1.0, -128 if linear else 0),
    )
