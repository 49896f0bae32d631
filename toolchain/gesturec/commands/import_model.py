"""Bring in a model from ONNX, Keras, TFLite or PyTorch."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from gesturec import codegen
from gesturec.board import built_in_boards, load_board
from gesturec.convert import readers
from gesturec.convert.calibrate import Calibrated, Loss, calibrate
from gesturec.convert.graph.assembly import Assembled, Numbers, assemble
from gesturec.convert.graph.nodes import Graph
from gesturec.convert.quantize import quantize
from gesturec.convert.scales import Scheme
from gesturec.data import Dataset, DataSource, front_end_for, parse_foil, read
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.errors import CheckFailed, InputError
from gesturec.files import PathLike
from gesturec.limits import Limits
from gesturec.model import (
    Classifier,
    FoilFrontEnd,
    FrontEnd,
    Model,
    Network,
    Quantization,
    Reference,
    Shape,
    save,
)
from gesturec.model.checks import require
from gesturec.model.classifier import MAX_CLASSES

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Imported:
    """`numbers` says what became of the source's: an int8 model's are `kept`, or `rerounded` where
    int8 cannot hold them, and a float model is `calibrated` with a `quantization` and a `loss`.

    `estimate` is for `board`, and `input_shape` is that of one input in the source's layout.
    """

    model: Path
    input_shape: tuple[int, ...]
    layers: list[str]
    outputs: int
    classes: list[str]
    numbers: Numbers
    quantization: Scheme | None
    loss: Loss | None
    board: str
    estimate: codegen.Cost


def import_model(
    file: "PathLike | torch.nn.Module",
    output: PathLike,
    *,
    data: DataSource | None = None,
    quantization: Scheme | None = None,
    foil: str = "9x13",
    input_shape: Sequence[int] | None = None,
    **options: Unpack[DeploymentOptions],
) -> Imported:
    """Without a `board`, the model must fit one of the built-in microcontrollers.

    `input_shape`, without the batch, is for a module whose input is not laid out as `data` is.
    """
    deployments = _deployments(options)
    electrodes = parse_foil(foil)
    dataset = None if data is None else read(data, foil=electrodes)
    with _naming(file):
        if isinstance(file, str | os.PathLike):
            is_output = Path(file).resolve() == Path(output).resolve()
            require(not is_output, "-o would overwrite it: choose another path")
            graph = readers.read(Path(file))
        else:
            from gesturec.convert.readers import torch_reader

            shapes = [tuple(input_shape)] if input_shape else _likely_shapes(dataset, electrodes)
            graph = torch_reader.read(file, shapes)
        source = assemble(graph, _image_shape(graph.input_shape, dataset, electrodes))
        is_drawn = dataset is not None and dataset.strokes is not None
        front_end = (
            front_end_for(dataset, electrodes)[0] if dataset and is_drawn else source.front_end
        )
        inputs = None if dataset is None else dataset.inputs(front_end, source.network.input_shape)
        classifier = graph.classifier or _classifier(graph, dataset)
        if inputs is not None and source.network.input is None and _is_large(source.network):
            # Refuse what cannot fit now, not after a long calibration.
            rough = quantize(source.network, inputs[:1], binary_input=is_drawn)
            _first_that_fits([Model(front_end, rough, classifier)], deployments)
        candidates = _candidates(source, front_end, classifier, inputs, quantization)
        model, deployment = _first_that_fits(list(candidates), deployments)
    calibrated = candidates[model]
    return Imported(
        save(replace(model, limits=deployment.limits), output),
        graph.input_shape,
        [layer.kind for layer in model.network.layers],
        model.network.output_size,
        list(model.classifier.names) if model.classifier else [],
        source.numbers,
        calibrated.scheme if calibrated else None,
        calibrated.loss if calibrated else None,
        deployment.board.name,
        codegen.estimate(model, deployment),
    )


def _is_large(network: Network) -> bool:
    return sum(network.layer_macs) > 2**22


def _candidates(
    source: Assembled,
    front_end: FrontEnd,
    classifier: Classifier | None,
    inputs: np.ndarray | None,
    scheme: Scheme | None,
) -> dict[Model, Calibrated | None]:
    """The integer models that could stand for the source, in order of preference."""
    network, is_drawn = source.network, isinstance(front_end, FoilFrontEnd)
    if network.input is not None:
        require(not scheme, "it is quantized already: leave out --quantization")
        network = replace(network, binary_input=is_drawn and network.input == Quantization())
        return {Model(front_end, network, classifier): None}
    if inputs is None:
        sizes = ", ".join(["N", *map(str, source.front_end.shape)])
        raise InputError(
            "it computes in float, so it needs typical inputs to choose int8 scales: give --data, "
            f"such as a .npy file of shape ({sizes})"
        )
    require(inputs.any(), "the data is all zeros: give typical inputs")
    forms = calibrate(
        network, inputs, scheme, binary_input=is_drawn, is_classifier=bool(classifier)
    )
    return {Model(front_end, form.network, classifier, Reference(network)): form for form in forms}


@contextmanager
def _naming(file: object) -> Iterator[None]:
    name = file if isinstance(file, str | os.PathLike) else type(file).__name__
    try:
        yield
    except (InputError, CheckFailed) as error:
        raise type(error)(f"cannot import {name}: {error}") from error


def _deployments(options: DeploymentOptions) -> list[Deployment]:
    """The board that was asked for; else the default one, then the roomier microcontrollers."""
    first = Deployment.of(**options)
    if "board" in options:
        return [first]
    boards = sorted(map(load_board, built_in_boards()), key=lambda board: board.model_flash_bytes)
    room = first.board.model_flash_bytes
    roomier = [board for board in boards if board.programming and board.model_flash_bytes > room]
    return [first, *(replace(first, board=board) for board in roomier)]


def _first_that_fits(
    models: list[Model], deployments: list[Deployment]
) -> tuple[Model, Deployment]:
    for deployment in deployments:
        limits = deployment.limits_for(Limits())
        for model in models:
            if not limits.exceeded_by(codegen.estimate(model, deployment)):
                return model, deployment
    codegen.generate_c(models[0], deployments[-1])  # Refuses, with the figures.
    return models[0], deployments[-1]


def _likely_shapes(dataset: Dataset | None, foil: FoilFrontEnd) -> list[tuple[int, ...]]:
    """What a torch module might take, if it was made for this data."""
    if dataset is None:
        return []
    if dataset.arrays is not None:
        shape = dataset.arrays.shape[1:]
        return [shape, (1, *shape)]
    sizes = [front_end_for(dataset, foil)[1][:2], (max(foil.rows, foil.columns),) * 2]
    return [shape for size in sizes for shape in ((1, *size), (math.prod(size),))]


def _image_shape(
    shape: tuple[int, ...], dataset: Dataset | None, foil: FoilFrontEnd
) -> Shape | None:
    """The model's input as the grey image that strokes or pictures are drawn into."""
    if dataset is None or (dataset.strokes is None and dataset.pictures is None):
        return None
    sides, side = [size for size in shape if size > 1], math.isqrt(math.prod(shape))
    if len(sides) == 2:
        return sides[0], sides[1], 1
    if sides == [foil.rows * foil.columns]:
        return foil.shape
    if sides == [side * side]:
        return side, side, 1
    require(
        dataset.strokes is None,
        f"strokes are drawn as a one-channel image, but its input has shape {shape}: give ready "
        "inputs as a .npy file",
    )
    return None


def _classifier(graph: Graph, dataset: Dataset | None) -> Classifier | None:
    """A vector of scores names classes; a number, an image or a reconstruction does not."""
    output = graph.output
    count = output.index.size
    is_scores = count in output.shape and count != math.prod(graph.input_shape)
    if not (1 < count <= MAX_CLASSES and (output.node.before_softmax or is_scores)):
        return None
    names = tuple(map(str, range(count)))
    are_labels = dataset is not None and dataset.labels and set(dataset.labels) <= set(names)
    return Classifier(names, numbered=not are_labels)
