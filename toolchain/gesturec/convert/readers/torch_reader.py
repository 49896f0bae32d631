"""A `torch.nn.Module`, by way of torch's own ONNX exporter."""

import copy
import io
import warnings
from collections.abc import Sequence

import torch

from gesturec.convert.graph.nodes import Graph
from gesturec.convert.readers import onnx_reader
from gesturec.errors import InputError


def read(module: torch.nn.Module, shapes: Sequence[tuple[int, ...]]) -> Graph:
    """Trace a copy in evaluation mode, on the first of `shapes` that it accepts."""
    module = copy.deepcopy(module).float().cpu().eval()
    example = _accepted_input(module, shapes)
    content = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but is several times quicker and needs no onnxscript.
        warnings.simplefilter("ignore")
        try:
            torch.onnx.export(module, (example,), content, dynamo=False)  # type: ignore[arg-type]
        except RuntimeError as error:
            raise InputError(f"torch cannot export it: {str(error).splitlines()[0]}") from error
    return onnx_reader.read(content.getvalue())


def _accepted_input(module: torch.nn.Module, shapes: Sequence[tuple[int, ...]]) -> torch.Tensor:
    problem = "there is no data to take it from"
    for shape in shapes:
        try:
            # Two examples, or a convolution would take a missing axis for an unbatched input.
            with torch.no_grad():
                module(torch.zeros(2, *shape))
        except (RuntimeError, ValueError, IndexError) as error:
            problem = f"it fails on {' and '.join(map(str, shapes))}: {error}"
        else:
            return torch.zeros(1, *shape)
    raise InputError(f"pass `input_shape`, the shape of one input to the module; {problem}")
