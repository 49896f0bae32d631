"""The integer network as ONNX and TFLite files."""

from dataclasses import dataclass

from gesturec.convert import metadata
from gesturec.model import ArrayFrontEnd, Model, Network


@dataclass(frozen=True, eq=False)
class Source:
    """What a writer needs. An input of `input_shape`, transposed by `axes`, is the network's."""

    network: Network
    input_shape: tuple[int, ...]
    axes: tuple[int, ...]
    metadata: dict[str, str]

    @classmethod
    def of(cls, model: Model) -> "Source":
        front_end = model.front_end
        if not isinstance(front_end, ArrayFrontEnd):
            front_end = ArrayFrontEnd(model.network.input_shape)
        entries = {metadata.KEY: metadata.describe(model.classifier)} if model.classifier else {}
        return cls(model.network, front_end.shape, front_end.axes, entries)
