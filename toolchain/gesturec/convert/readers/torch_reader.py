"""A `torch.nn.Module`, by way of torch's own ONNX exporter."""

import copy
import io
import warnings
from collections.abc import Sequence
from itertools import product

import torch

from gesturec.convert.graph.nodes import Graph
from gesturec.convert.readers import onnx_reader
from gesturec.errors import InputError
from gesturec.model.checks import require


def read(module: torch.nn.Module, shapes: Sequence[tuple[int, ...]]) -> Graph:
    """Trace a copy in evaluation mode, on the first of `shapes` that it accepts."""
    require(
        isinstance(module, torch.nn.Module), "give a torch module, or the path of a saved model"
    )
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
    # Two examples first: given one, a convolution takes a missing axis for an unbatched input.
    for batch, shape in product((2, 1), shapes):
        try:
            with torch.no_grad():
                module(torch.zeros(batch, *shape))
        except (RuntimeError, ValueError, IndexError) as error:
            problem = f"it fails on {' and '.join(map(str, shapes))}: {error}"
        else:
            return torch.zeros(1, *shape)
    raise InputError(f"pass `input_shape`, the shape of one input to the module; {problem}")
