"""The operators, each described once: shape, cost, float meaning and integer meaning.

Tensors are height x width x channels, batched on a leading axis. A float network and its integer
form use the same classes; the float one has float weights and no `rescale` or `output`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gesturec.model.arithmetic import INT32_MAX, Multiplier, Quantization, Rescale
from gesturec.model.checks import require

Shape = tuple[int, int, int]
Activation = Literal["none", "relu", "relu6"]

REAL_RANGE: dict[Activation, tuple[float, float]] = {
    "none": (-math.inf, math.inf),
    "relu": (0.0, math.inf),
    "relu6": (0.0, 6.0),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    """One step. `inputs` are tensor numbers: 0 is the network's input, n + 1 what layer n made.

    Left empty, `inputs` means the tensor before this layer; `Network` fills it in.
    """

    kind: ClassVar[str]
    arity: ClassVar[int] = 1

    inputs: tuple[int, ...] = ()
    activation: Activation = "none"

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def output_quantization(self, source: Quantization) -> Quantization:
        return source

    def macs(self, shape: Shape) -> int:
        return 0

    @property
    def stored_bytes(self) -> int:
        return 0

    def clamp(self, output: Quantization) -> tuple[int, int]:
        """The least and greatest int8 value that the activation lets through."""
        low, high = output.quantize(REAL_RANGE[self.activation])
        return int(low), int(high)

    def check_integer(self, sources: Sequence[Quantization]) -> None:
        """Refuse a layer that 32-bit integer code cannot run."""

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        """The real result, before the activation."""
        raise NotImplementedError

    def run_integer(self, sources: Sequence[Quantization], *tensors: np.ndarray) -> np.ndarray:
        """The integer result, before it is clamped to the activation's range."""
        return self.run_float(*tensors)


@dataclass(frozen=True, eq=False, kw_only=True)
class Windowed(Layer):
    """A layer that slides a window. `padding` is top, bottom, left, right."""

    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)

    @property
    def window(self) -> tuple[int, int]:
        raise NotImplementedError

    def output_size(self, shape: Shape) -> tuple[int, int]:
        top, bottom, left, right = self.padding
        height, width = self.window
        require(min(*self.stride, height, width) > 0, "strides and windows must be positive")
        require(
            min(self.padding) >= 0 and max(top, bottom) < height and max(left, right) < width,
            f"padding {self.padding} does not fit a {height}x{width} window",
        )
        rows = (shape[0] + top + bottom - height) // self.stride[0] + 1
        columns = (shape[1] + left + right - width) // self.stride[1] + 1
        require(min(rows, columns) > 0, f"a {height}x{width} window does not fit input {shape}")
        return rows, columns

    def _windows(self, tensor: np.ndarray, fill: float = 0) -> np.ndarray:
        """A view shaped batch, row, column, window row, window column, channel."""
        if any(self.padding):
            edges = ((0, 0), self.padding[:2], self.padding[2:], (0, 0))
            tensor = np.pad(tensor, edges, constant_values=fill)
        windows = sliding_window_view(tensor, self.window, axis=(1, 2))
        return np.moveaxis(windows[:, :: self.stride[0], :: self.stride[1]], 3, -1)

    def _taps(self, tensor: np.ndarray, fill: float = 0) -> Iterator[np.ndarray]:
        windows = self._windows(tensor, fill)
        return (windows[:, :, :, row, column] for row, column in np.ndindex(self.window))


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighted(Layer):
    """`rescale(bias + sum(weights * (input - its zero point))) + output zero point`.

    The first axis of `weights` is the output channel. Padding stands for real zero.
    """

    rank: ClassVar[int]

    weights: np.ndarray
    bias: np.ndarray
    rescale: Rescale | None = None
    output: Quantization | None = None

    def __post_init__(self) -> None:
        require(
            self.weights.ndim == self.rank
            and self.weights.size
            and self.bias.shape == self.weights.shape[:1],
            f"{self.kind} cannot take weights {self.weights.shape} and bias {self.bias.shape}",
        )

    @property
    def channels(self) -> int:
        return len(self.weights)

    def output_quantization(self, source: Quantization) -> Quantization:
        assert self.output
        return self.output

    def macs(self, shape: Shape) -> int:
        rows, columns, _ = self.output_shape(shape)
        return rows * columns * self.weights.size

    @property
    def stored_bytes(self) -> int:
        size = self.weights.nbytes + self.bias.nbytes
        if isinstance(self.rescale, Multiplier):
            size += self.rescale.mantissas.nbytes + self.rescale.exponents.nbytes
        return size

    def largest_sum(self, source: Quantization) -> np.ndarray:
        """For each channel, a bound on the magnitude of every partial sum, bias included."""
        gain = np.abs(self.weights.reshape(self.channels, -1), dtype=np.int64).sum(axis=1)
        return gain * (128 + abs(source.zero_point)) + np.abs(self.bias, dtype=np.int64)

    def check_integer(self, sources: Sequence[Quantization]) -> None:
        require(
            self.weights.dtype == np.int8 and self.bias.dtype == np.int32,
            "weights must be int8 and biases int32",
        )
        require(self.rescale and self.output, "it is not quantized")
        assert self.rescale
        if isinstance(self.rescale, Multiplier):
            require(len(self.rescale.mantissas) in (1, self.channels), "wrong multiplier count")
        largest = self.largest_sum(sources[0])
        require(
            largest.max() <= INT32_MAX
            and self.rescale.largest_intermediate(largest).max() <= INT32_MAX - 128,
            "its sums can overflow 32 bits",
        )

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        return self._products(tensors[0], self.weights) + self.bias

    def run_integer(self, sources: Sequence[Quantization], *tensors: np.ndarray) -> np.ndarray:
        assert self.rescale and self.output
        # BLAS is far faster than integer products, and exact while sums fit the mantissa.
        exact = np.float32 if self.largest_sum(sources[0]).max() < 2**24 else np.float64
        centred = np.subtract(tensors[0], sources[0].zero_point, dtype=exact)
        sums = self._products(centred, self.weights.astype(exact)).astype(np.int32) + self.bias
        return self.rescale.apply(sums) + self.output.zero_point

    def _products(self, tensor: np.ndarray, weights: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class Conv(Weighted, Windowed):
    """Weights are output channel, row, column, input channel. A 1-D convolution has one row."""

    kind = "conv"
    rank = 4

    @property
    def window(self) -> tuple[int, int]:
        return self.weights.shape[1], self.weights.shape[2]

    def output_shape(self, shape: Shape) -> Shape:
        require(self.weights.shape[3] == shape[2], f"its weights do not fit input {shape}")
        return *self.output_size(shape), self.channels

    def _products(self, tensor: np.ndarray, weights: np.ndarray) -> np.ndarray:
        windows = self._windows(tensor)
        sums = windows.reshape(-1, weights[0].size) @ weights.reshape(self.channels, -1).T
        return sums.reshape(*windows.shape[:3], self.channels)


@dataclass(frozen=True, eq=False, kw_only=True)
class DepthwiseConv(Weighted, Windowed):
    """Weights are output channel, row, column. With m outputs an input, output c reads c // m."""

    kind = "depthwise"
    rank = 3

    @property
    def window(self) -> tuple[int, int]:
        return self.weights.shape[1], self.weights.shape[2]

    def output_shape(self, shape: Shape) -> Shape:
        require(self.channels % shape[2] == 0, f"its weights do not fit input {shape}")
        return *self.output_size(shape), self.channels

    def _products(self, tensor: np.ndarray, weights: np.ndarray) -> np.ndarray:
        tensor = np.repeat(tensor, self.channels // tensor.shape[3], axis=3)
        return np.einsum("nhwijc,cij->nhwc", self._windows(tensor), weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dense(Weighted):
    """Weights are output, input. It reads any input flat, in row, column, channel order."""

    kind = "dense"
    rank = 2

    def output_shape(self, shape: Shape) -> Shape:
        require(self.weights.shape[1] == math.prod(shape), f"its weights do not fit input {shape}")
        return 1, 1, self.channels

    def _products(self, tensor: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (tensor.reshape(-1, weights.shape[1]) @ weights.T)[:, None, None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Pool(Windowed):
    """Pooling ignores its padding and keeps the input's quantization."""

    size: tuple[int, int]

    @property
    def window(self) -> tuple[int, int]:
        return self.size

    def output_shape(self, shape: Shape) -> Shape:
        return *self.output_size(shape), shape[2]


@dataclass(frozen=True, eq=False, kw_only=True)
class MaxPool(Pool):
    kind = "max_pool"

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        taps = self._taps(tensors[0], fill=-128 if tensors[0].dtype == np.int8 else -math.inf)
        largest = next(taps).copy()
        for tap in taps:
            np.maximum(largest, tap, out=largest)
        return largest


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragePool(Pool):
    """The integer mean is that of the stored values, with ties rounded away from zero."""

    kind = "average_pool"

    def _sums_and_counts(self, tensor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = np.ones_like(tensor, shape=(1, *tensor.shape[1:3], 1))
        return self._windows(tensor).sum(axis=(3, 4)), self._windows(inside).sum(axis=(3, 4))

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        sums, counts = self._sums_and_counts(tensors[0])
        return sums / counts

    def run_integer(self, sources: Sequence[Quantization], *tensors: np.ndarray) -> np.ndarray:
        sums, counts = self._sums_and_counts(tensors[0].astype(np.int32))
        return np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Layer):
    """The sum of two tensors of one shape, as TFLite computes it.

    Each input, less its zero point, is shifted left by `HEADROOM_BITS` and brought to a common
    scale by `rescales[0]` or `rescales[1]`; `rescales[2]` takes the sum to the output's scale.
    """

    kind = "add"
    arity = 2
    HEADROOM_BITS: ClassVar[int] = 20

    rescales: tuple[Multiplier, Multiplier, Multiplier] | None = None
    output: Quantization | None = None

    @classmethod
    def rescales_for(
        cls, first: Quantization, second: Quantization, output: Quantization
    ) -> tuple[Multiplier, Multiplier, Multiplier]:
        common = 2 * max(first.scale, second.scale)
        return (
            Multiplier.of(first.scale / common),
            Multiplier.of(second.scale / common),
            Multiplier.of(common / (2**cls.HEADROOM_BITS * output.scale)),
        )

    def output_quantization(self, source: Quantization) -> Quantization:
        assert self.output
        return self.output

    def check_integer(self, sources: Sequence[Quantization]) -> None:
        require(self.rescales and self.output, "it is not quantized")
        require(
            all(
                len(factor.exponents) == 1
                and factor.exponents[0] <= 0
                and factor.rounding == "twice"
                for factor in self.rescales or ()
            ),
            "its factors must be single ones below 1, rounded twice",
        )

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        return tensors[0] + tensors[1]

    def run_integer(self, sources: Sequence[Quantization], *tensors: np.ndarray) -> np.ndarray:
        assert self.rescales and self.output
        first, second = (
            rescale.apply((tensor.astype(np.int32) - source.zero_point) << self.HEADROOM_BITS)
            for rescale, tensor, source in zip(self.rescales[:2], tensors, sources, strict=True)
        )
        return self.rescales[2].apply(first + second) + self.output.zero_point


@dataclass(frozen=True, eq=False, kw_only=True)
class Reshape(Layer):
    """The same bytes under another shape."""

    kind = "reshape"

    shape: Shape

    def output_shape(self, shape: Shape) -> Shape:
        require(
            min(self.shape) > 0 and math.prod(shape) == math.prod(self.shape),
            f"{shape} cannot become {self.shape}",
        )
        return self.shape

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        return tensors[0].reshape(-1, *self.shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Transpose(Layer):
    """Output axis n is input axis `axes[n]`."""

    kind = "transpose"

    axes: tuple[int, int, int]

    def output_shape(self, shape: Shape) -> Shape:
        require(sorted(self.axes) == [0, 1, 2], f"{self.axes} is not an order of three axes")
        return shape[self.axes[0]], shape[self.axes[1]], shape[self.axes[2]]

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        return tensors[0].transpose(0, *(axis + 1 for axis in self.axes))


@dataclass(frozen=True, eq=False, kw_only=True)
class Normalize(Layer):
    """Scale the whole tensor to length 1, which is 127 in integers.

    With x the input less its zero point: `length = max(1, isqrt(256 * sum(x * x)))`,
    `gain = (127 << 20) // length`, and the output is `(x * gain + 2**15) >> 16`.
    """

    kind = "normalize"
    MAX_SIZE: ClassVar[int] = 256  # keeps 256 * sum(x * x) within 32 unsigned bits

    def output_shape(self, shape: Shape) -> Shape:
        require(math.prod(shape) <= self.MAX_SIZE, f"it takes at most {self.MAX_SIZE} values")
        return shape

    def output_quantization(self, source: Quantization) -> Quantization:
        return Quantization(1 / 127)

    def run_float(self, *tensors: np.ndarray) -> np.ndarray:
        squares = np.square(tensors[0]).sum(axis=(1, 2, 3), keepdims=True)
        return tensors[0] / np.maximum(np.sqrt(squares), 1e-12)

    def run_integer(self, sources: Sequence[Quantization], *tensors: np.ndarray) -> np.ndarray:
        centred = tensors[0].astype(np.int64) - sources[0].zero_point
        squares = np.square(centred).sum(axis=(1, 2, 3), keepdims=True)
        length = np.maximum(np.sqrt(256 * squares).astype(np.int64), 1)
        return (centred * ((127 << 20) // length) + 2**15) >> 16


AnyLayer = (
    Conv | DepthwiseConv | Dense | MaxPool | AveragePool | Add | Reshape | Transpose | Normalize
)
