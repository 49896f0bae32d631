"""Keras layers, in terms of our operators."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from gesturec.convert.graph import operations, windows
from gesturec.convert.graph.nodes import Constant, Tensor, Value
from gesturec.convert.readers.refusals import computed
from gesturec.errors import InputError
from gesturec.model import Activation, AveragePool, MaxPool
from gesturec.model.checks import require

_ACTIVATIONS: dict[object, Activation] = {"linear": "none", "relu": "relu", "relu6": "relu6"}


@dataclass(frozen=True)
class Call:
    inputs: list[Value]
    config: dict[str, Any]
    weights: list[np.ndarray]

    @property
    def tensor(self) -> Tensor:
        return computed(self.inputs[0])

    @property
    def channels_first(self) -> bool:
        return self.config.get("data_format") == "channels_first"

    @property
    def spatial_axes(self) -> range:
        first = 2 if self.channels_first else 1
        return range(first, first + len(self.tensor.shape) - 2)

    def sizes(self, key: str) -> list[int]:
        """A setting with one number for each spatial axis."""
        return np.broadcast_to(self.config.get(key) or 1, len(self.spatial_axes)).tolist()

    def kernels(self, count: int = 1) -> tuple[list[np.ndarray], np.ndarray | None]:
        """The layer's kernels and its bias."""
        has_bias = self.config.get("use_bias", True)
        require(
            len(self.weights) == count + has_bias and self.weights[0].dtype.kind == "f",
            "its weights are missing, or quantized by Keras: import the float model, or TFLite",
        )
        return self.weights[:count], self.weights[count] if has_bias else None

    def window(self) -> windows.Window:
        stride, dilation = self.sizes("strides"), self.sizes("dilation_rate")
        mode = self.config["padding"]
        causal = [((self.sizes("kernel_size")[0] - 1) * dilation[0], 0)] if mode == "causal" else ()
        padding = "same" if mode == "same" else causal
        return windows.Window(stride, padding, dilation, self.channels_first)  # type: ignore[arg-type]

    def activated(self, tensor: Tensor) -> Tensor:
        name = self.config.get("activation") or "linear"
        if isinstance(name, dict):
            inner = name.get("config")
            if name.get("class_name") == "ReLU" and isinstance(inner, dict):
                return _relu(Call([tensor], inner, []))
            is_builtin = str(name.get("module")).endswith(("keras.activations", "ops.gen_nn_ops"))
            name = inner if is_builtin else f"{name.get('class_name')} {inner}"
        if name in ("softmax", "log_softmax", "softmax_v2"):
            return operations.softmax(tensor)
        if name in _ACTIVATIONS:
            return operations.activate(tensor, _ACTIVATIONS[name])
        raise InputError(
            f"its activation is {name!r:.60}; only relu, relu6 and a final softmax are supported"
        )


def _dense(call: Call) -> Tensor:
    (kernel,), bias = call.kernels()
    return call.activated(operations.dense(call.tensor, Constant(kernel.T), bias))


def _conv(call: Call) -> Tensor:
    (kernel,), bias = call.kernels()
    return call.activated(windows.convolve(call.tensor, _filters(kernel), bias, call.window()))


def _depthwise(call: Call) -> Tensor:
    (kernel,), bias = call.kernels()
    return call.activated(windows.convolve(call.tensor, _per_input(kernel), bias, call.window()))


def _separable(call: Call) -> Tensor:
    (spatial, pointwise), bias = call.kernels(2)
    tensor = windows.convolve(call.tensor, _per_input(spatial), None, call.window())
    window = windows.Window(channels_first=call.channels_first)
    return call.activated(windows.convolve(tensor, _filters(pointwise), bias, window))


def _filters(kernel: np.ndarray) -> Constant:
    return Constant(np.moveaxis(kernel, -1, 0))


def _per_input(kernel: np.ndarray) -> Constant:
    return _filters(kernel.reshape(*kernel.shape[:-2], 1, -1))


def _pool(kind: type[MaxPool] | type[AveragePool], call: Call) -> Tensor:
    return windows.pool(call.tensor, kind, call.sizes("pool_size"), call.window())


def _global_pool(kind: type[MaxPool] | type[AveragePool], call: Call) -> Tensor:
    return windows.reduce(call.tensor, kind, call.spatial_axes, call.config.get("keepdims", False))


def _batch_norm(call: Call) -> Tensor:
    config, weights = call.config, iter(call.weights)
    require(not config.get("renorm"), "it uses batch renormalization")
    gain = next(weights) if config.get("scale", True) else 1.0
    offset = next(weights) if config.get("center", True) else 0.0
    mean, variance = weights
    axes = np.atleast_1d(config["axis"]).tolist()
    return operations.batch_norm(call.tensor, axes, mean, variance, gain, offset, config["epsilon"])


def _normalization(call: Call) -> Tensor:
    config, shape = call.config, call.tensor.shape
    require(not config.get("invert"), "it is inverted")
    axes = [] if config["axis"] is None else np.atleast_1d(config["axis"]).tolist()
    stated = call.weights[:2] or [config["mean"], config["variance"]]
    mean, variance = (
        np.broadcast_to(np.squeeze(_stated_array(values)), [shape[axis] for axis in axes])
        for values in stated
    )
    return operations.batch_norm(call.tensor, axes, mean, np.maximum(variance, 1e-14), 1.0, 0.0, 0)


def _rescaling(call: Call) -> Tensor:
    scale, offset = (Constant(_stated_array(call.config[key])) for key in ("scale", "offset"))
    return operations.add(operations.multiply(call.tensor, scale), offset)


def _stated_array(value: Any) -> np.ndarray:
    return np.asarray(value["config"]["value"] if isinstance(value, dict) else value, np.float64)


def _relu(call: Call) -> Tensor:
    config = call.config
    require(not (config.get("negative_slope") or config.get("threshold")), "it is not a plain ReLU")
    limit = config.get("max_value")
    return operations.clip(
        call.tensor, 0, math.inf if limit is None else _stated_array(limit).item()
    )


def _flatten(call: Call) -> Tensor:
    # Keras flattens in channels-last order whatever the data format.
    last = -1 if call.channels_first else 1
    return call.tensor.map(lambda index: np.moveaxis(index, 1, last).reshape(1, -1))


def _zero_padding(call: Call) -> Tensor:
    widths = np.zeros((len(call.tensor.shape), 2), np.int64)
    widths[call.spatial_axes] = call.config["padding"]
    return operations.pad(call.tensor, widths)


def _reshape(call: Call) -> Tensor:
    shape = call.config.get("newshape") or [1, *call.config["target_shape"]]
    return operations.reshape(call.tensor, shape, 1)


def _arithmetic(operation: Callable[[Value, Value], Tensor], call: Call) -> Tensor:
    first, second, *others = call.inputs
    return reduce(operation, others, operation(first, second))


# Layers, and what Python's operators on tensors become in Keras 3 and in Keras 2.
_ARITHMETIC: dict[Callable[[Value, Value], Tensor], tuple[str, ...]] = {
    operations.add: ("Add", "tf.__operators__.add", "tf.math.add"),
    operations.subtract: ("Subtract", "tf.math.subtract"),
    operations.multiply: ("Multiply", "tf.math.multiply"),
    operations.divide: ("Divide", "TrueDivide", "tf.math.divide", "tf.math.truediv"),
}

# These change values only in training.
_INACTIVE = (
    "Identity", "Dropout", "SpatialDropout1D", "SpatialDropout2D", "AlphaDropout",
    "GaussianDropout", "GaussianNoise", "ActivityRegularization", "RandomFlip", "RandomRotation",
    "RandomTranslation", "RandomZoom", "RandomContrast", "RandomBrightness",
)  # fmt: skip

_SPATIAL: dict[str, Callable[[Call], Tensor]] = {
    "Conv": _conv,
    "DepthwiseConv": _depthwise,
    "SeparableConv": _separable,
    "MaxPooling": partial(_pool, MaxPool),
    "AveragePooling": partial(_pool, AveragePool),
    "GlobalMaxPooling": partial(_global_pool, MaxPool),
    "GlobalAveragePooling": partial(_global_pool, AveragePool),
    "ZeroPadding": _zero_padding,
}

LAYERS: dict[str, Callable[[Call], Tensor]] = {
    **{f"{name}{rank}D": apply for name, apply in _SPATIAL.items() for rank in (1, 2)},
    **dict.fromkeys(_INACTIVE, lambda call: call.tensor),
    "Dense": _dense,
    "BatchNormalization": _batch_norm,
    "Normalization": _normalization,
    "Rescaling": _rescaling,
    "Activation": lambda call: call.activated(call.tensor),
    "ReLU": _relu,
    "Softmax": lambda call: operations.softmax(
        call.tensor, np.atleast_1d(call.config.get("axis", -1)).tolist()
    ),
    **{name: partial(_arithmetic, apply) for apply, names in _ARITHMETIC.items() for name in names},
    **dict.fromkeys(("Relu", "tf.nn.relu"), lambda call: operations.activate(call.tensor, "relu")),
    **dict.fromkeys(
        ("Relu6", "tf.nn.relu6"), lambda call: operations.activate(call.tensor, "relu6")
    ),
    "Mean": lambda call: windows.reduce(
        call.tensor,
        AveragePool,
        np.atleast_1d(call.config["axis"]).tolist(),
        call.config["keepdims"],
    ),
    "Transpose": lambda call: call.tensor.map(lambda index: index.transpose(call.config["axes"])),
    "Flatten": _flatten,
    "Reshape": _reshape,
    "Permute": lambda call: call.tensor.map(lambda index: index.transpose(0, *call.config["dims"])),
}
