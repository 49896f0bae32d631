"""Write a model's integer network as ONNX or TFLite."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from gesturec.convert.writers import Source
from gesturec.errors import InputError
from gesturec.files import PathLike, write_file
from gesturec.model import ModelSource, Quantization, load

_FORMATS = ("onnx", "tflite")


@dataclass(frozen=True)
class Exported:
    """The file gives the int8 `outputs` of `predict` for inputs of `input_shape` (one example).

    ONNX takes real inputs, and TFLite int8 ones in the form `input`.
    """

    file: Path
    format: str
    input_shape: tuple[int, ...]
    input: Quantization
    output: Quantization


def export(model: ModelSource, output: PathLike) -> Exported:
    """The suffix of `output` chooses the format."""
    kind = Path(output).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise InputError(f"cannot tell the format of {output}: end its name in .onnx or .tflite")
    source = Source.of(load(model))
    content = import_module(f"gesturec.convert.writers.{kind}_writer").write(source)
    forms = source.network.quantizations
    return Exported(write_file(output, content), kind, source.input_shape, forms[0], forms[-1])
