"""A whole model: front-end settings, integer encoder, classes, and the float original."""

import math
from dataclasses import dataclass

import numpy as np

from gesturec.errors import InputError
from gesturec.limits import Limits
from gesturec.model.checks import require
from gesturec.model.classifier import Classifier
from gesturec.model.foil_settings import FoilFrontEnd
from gesturec.model.network import Network
from gesturec.model.sound_settings import SoundFrontEnd


@dataclass(frozen=True)
class ArrayFrontEnd:
    """Ready inputs. One has `shape` in the user's files; transposed by `axes`, it is laid out as
    the network's input is. Empty `axes` keep the order."""

    shape: tuple[int, ...]
    axes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require(
            not self.axes or sorted(self.axes) == list(range(len(self.shape))),
            f"{self.axes} is not an order of the axes of {self.shape}",
        )


FrontEnd = FoilFrontEnd | SoundFrontEnd | ArrayFrontEnd


@dataclass(frozen=True, eq=False)
class Reference:
    """The float network before quantization, with its own prototypes, for comparison."""

    network: Network
    prototypes: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """`classifier` is None while nothing is enrolled, and for a network that names no class.

    `limits` are those it was made for; code generation keeps to them unless it is given others.
    """

    front_end: FrontEnd
    network: Network
    classifier: Classifier | None = None
    reference: Reference | None = None
    limits: Limits = Limits()  # noqa: RUF009 - frozen

    def __post_init__(self) -> None:
        require(self.network.input is not None, "the network is not quantized")
        if isinstance(self.front_end, ArrayFrontEnd):
            require(
                math.prod(self.front_end.shape) == self.network.input_size,
                "the front end and the network differ in input size",
            )
        if isinstance(self.front_end, SoundFrontEnd):
            require(
                (self.network.input, self.network.input_shape)
                == (self.front_end.quantization, self.front_end.shape),
                "the network does not take what the sound front end makes",
            )
        size = self.network.output_size
        if self.classifier is not None:
            prototypes = self.classifier.prototypes
            if prototypes is None:
                require(len(self.classifier.names) == size, f"{size} outputs need {size} names")
            else:
                require(
                    prototypes.dtype == np.int8 and prototypes.shape[1] == size,
                    f"prototypes must be {size} int8 values each",
                )
        if self.reference is not None:
            original = self.reference.network
            require(
                original.input is None
                and (original.input_shape, original.output_size)
                == (self.network.input_shape, size),
                "the float network does not match the integer one",
            )

    @property
    def weight_bytes(self) -> int:
        """Weights, biases and prototypes, as the model file stores them."""
        layers = sum(layer.stored_bytes for layer in self.network.layers)
        return layers + (self.classifier.stored_bytes if self.classifier else 0)

    @property
    def macs(self) -> int:
        """Multiply-accumulates of the encoder, without the prototype search."""
        return sum(self.network.layer_macs)

    def quantize_inputs(self, real: np.ndarray) -> np.ndarray:
        """The front end's real values as the int8 input of the network."""
        return self.network.quantizations[0].quantize(real)

    def classes(self) -> Classifier:
        """The classifier, for work that cannot go on without one."""
        if self.classifier is None:
            raise InputError("the model has no classes: teach it some with `gesturec enroll`")
        return self.classifier
