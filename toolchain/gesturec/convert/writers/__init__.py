"""The integer network as ONNX and TFLite files."""

import json
from dataclasses import asdict, dataclass

import numpy as np

from gesturec.model import ArrayFrontEnd, Model, Network


@dataclass(frozen=True, eq=False)
class Source:
    """What a writer needs. An input of `input_shape`, transposed by `axes`, is the network's.

    `metadata` carries the classes and prototypes, which neither format has operators for.
    """

    network: Network
    input_shape: tuple[int, ...]
    axes: tuple[int, ...]
    metadata: dict[str, str]

    @classmethod
    def of(cls, model: Model) -> "Source":
        front_end = model.front_end
        if not isinstance(front_end, ArrayFrontEnd):
            front_end = ArrayFrontEnd(model.network.input_shape)
        metadata = {}
        if model.classifier:
            described = {"version": 1, **asdict(model.classifier)}
            metadata["gesturec.classifier"] = json.dumps(described, default=np.ndarray.tolist)
        return cls(model.network, front_end.shape, front_end.axes, metadata)
