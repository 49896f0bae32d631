"""The graph that readers build, and the tensors of the source model that point into it.

Nodes never change. Folding an activation or a batch norm into a layer makes a new node, so other
readers of the old one are unharmed, and whatever the output does not need falls away at the end.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gesturec.model import Add, Classifier, DepthwiseConv, Quantization, Shape, Weighted
from gesturec.model.checks import require
from gesturec.model.operators import AnyLayer

MAX_VALUES = 2**22
PADDING = -1  # a zero
LOWEST = -2  # padding that a maximum passes over


def check_size(shape: tuple[int, ...]) -> None:
    size = math.prod(map(int, shape))
    require(
        size <= MAX_VALUES,
        f"a tensor has {size:,} values, over the limit of {MAX_VALUES:,}: use a smaller model",
    )


@dataclass(frozen=True, eq=False)
class Node:
    """A stored tensor and the float `layer` that makes it; the model's input has no layer.

    A quantized file also gives the tensor's `form`, the `integer` layer, and `weight_scales`.
    """

    shape: Shape
    layer: AnyLayer | None = None
    sources: tuple["Node", ...] = field(default=(), repr=False)
    form: Quantization | None = None
    integer: AnyLayer | None = None
    weight_scales: np.ndarray | None = None
    rerounded: bool = False
    before_softmax: bool = False
    _derived: dict[Hashable, "Node"] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_open(self) -> bool:
        """Whether it holds plain sums, which a following scale and offset can be folded into."""
        layer = self.layer
        return isinstance(layer, Weighted) and layer.activation == "none" and self.form is None

    @property
    def affine(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each channel's gain and offset, if the node applies nothing else."""
        layer = self.layer
        if (
            self.is_open
            and isinstance(layer, DepthwiseConv)
            and layer.window == layer.stride == (1, 1)
            and self.shape == self.sources[0].shape
        ):
            return layer.weights.ravel(), layer.bias
        return None

    def then(self, layer: AnyLayer, *others: "Node", **fields: Any) -> "Node":
        sources = (self, *others)
        for source in sources:
            source.check_usable()
        shape = layer.output_shape(self.shape)
        check_size(shape)
        if not isinstance(layer, Weighted | Add):
            fields = {"form": self.form, "integer": layer}
        return Node(shape, layer, sources, **fields)

    def then_affine(self, gain: np.ndarray | float, offset: np.ndarray | float = 0.0) -> "Node":
        ones = np.ones(self.shape[2])
        layer = DepthwiseConv(weights=(gain * ones)[:, None, None], bias=offset * ones)
        return self.then(layer)

    def amended(self, **changes: Any) -> "Node":
        self.check_usable()
        return replace(self, **changes)

    def once(self, key: Hashable, derive: Callable[[], "Node"]) -> "Node":
        """Share one derived node among the operators that ask for the same thing."""
        if key not in self._derived:
            self._derived[key] = derive()
        return self._derived[key]

    def check_usable(self) -> None:
        require(not self.before_softmax, "it follows a softmax, which must come last")


@dataclass(frozen=True, eq=False)
class Tensor:
    """A tensor of the source model, for a batch of one.

    `index` has its shape, and holds each value's flat position in `node`, or `PADDING` or
    `LOWEST`. So reshapes, transposes and pads move no data until a layer needs a certain order.
    """

    node: Node
    index: np.ndarray

    @classmethod
    def of(cls, node: Node, shape: tuple[int, ...]) -> "Tensor":
        return cls(node, np.arange(node.size, dtype=np.int32).reshape(shape))

    @classmethod
    def input(cls, shape: tuple[int, ...]) -> "Tensor":
        """The model's input; `shape` is that of one example."""
        require(
            len(shape) <= 4 and min(shape, default=1) > 0,
            f"its input has shape {shape}: export it with fixed sizes and at most four axes "
            "beside the batch",
        )
        check_size(shape)
        *outer, columns, channels = (1, 1, *shape)
        return cls.of(Node((math.prod(outer), columns, channels)), (1, *shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.index.shape

    def map(self, rearrange: Callable[[np.ndarray], np.ndarray]) -> "Tensor":
        return Tensor(self.node, np.asarray(rearrange(self.index)))

    def on(self, node: Node) -> "Tensor":
        return Tensor(node, self.index)


@dataclass(frozen=True, eq=False)
class Constant:
    """Real values. Where the file stores them as integers, `scales` holds each one's step."""

    values: np.ndarray
    scales: np.ndarray | None = None

    @classmethod
    def dequantized(
        cls, stored: np.ndarray, scales: np.ndarray, zero_points: np.ndarray, axis: int
    ) -> "Constant":
        along = [1] * stored.ndim
        if scales.size > 1:
            along[axis if stored.ndim > 1 else 0] = -1
        scales = scales.astype(np.float64).reshape(along)
        zero_points = zero_points.reshape(along if zero_points.size > 1 else ())
        values = (stored.astype(np.float64) - zero_points) * scales
        return cls(values, np.broadcast_to(scales, stored.shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def map(self, rearrange: Callable[[np.ndarray], np.ndarray]) -> "Constant":
        scales = None if self.scales is None else np.asarray(rearrange(self.scales))
        return Constant(np.asarray(rearrange(self.values)), scales)

    def channel_scales(self) -> np.ndarray | None:
        """One step for each entry of the first axis, if they differ along no other."""
        if self.scales is None:
            return None
        scales = self.scales.reshape(len(self.scales), -1)
        return scales[:, 0] if (scales == scales[:, :1]).all() else None


Value = Tensor | Constant


@dataclass(frozen=True, eq=False)
class Graph:
    """What a reader returns. `input_shape` is that of one example, in the source's own layout.

    With `plain_rounding` the source rounds each sum once, in float, where TFLite has its kernels.
    Only a file that we exported has a `classifier`.
    """

    input_shape: tuple[int, ...]
    output: Tensor
    plain_rounding: bool = False
    classifier: Classifier | None = None
