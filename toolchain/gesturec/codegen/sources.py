"""The files of a planned model: header, source, front end and build fragments."""

from importlib import resources

import numpy as np

from gesturec import __version__
from gesturec.codegen.classifier import write_classifier
from gesturec.codegen.planner import Plan
from gesturec.codegen.program import Library, Program, Step
from gesturec.codegen.text import dimensions, enum_names, render
from gesturec.deployment import Deployment
from gesturec.model import (
    FoilFrontEnd,
    Layer,
    Model,
    Network,
    SoundFrontEnd,
    Windowed,
    digest,
    encoder_digest,
)

_FRONT_ENDS = {FoilFrontEnd: "foil", SoundFrontEnd: "sound"}


def write_program(
    model: Model,
    plan: Plan,
    library: Library,
    deployment: Deployment,
    name: str,
    store: bool = False,
) -> Program:
    network = model.network
    steps, functions = [], []
    for first, kernel in plan.schedule:
        layers = tuple(range(first, first + kernel.layer_count))
        symbol = f"{name}_{network.layers[first].kind}{first}"
        tensor = layers[-1] + 1
        offset = plan.layout.tensors[tensor]
        shape = network.shapes[tensor]
        steps.append(Step(layers, symbol, kernel.method, shape, offset, kernel.wide_output))
        functions.append(
            {
                "step": steps[-1],
                "code": kernel.write(symbol),
                "title": ", ".join(_describe(network.layers[n]) for n in layers),
                "input_shape": network.shapes[network.layers[first].inputs[0]],
                "sources": [plan.layout.tensors.get(n) for n in plan.tensors.sources(first)],
                "scratch": plan.layout.scratch.get(first),
            }
        )
    front_end = _FRONT_ENDS.get(type(model.front_end))
    files = {
        file.name: file.read_text(encoding="utf-8")
        for file in sorted(resources.files("gesturec.firmware").iterdir(), key=str)
        if file.name.startswith(("gesturec_", f"{front_end}."))
    }
    if store:
        folder = resources.files("gesturec.firmware") / "store"
        for file in sorted(folder.iterdir(), key=str):
            files[f"store/{file.name}"] = file.read_text(encoding="utf-8")
    labels = model.classifier.names if model.classifier else ()
    values = {
        "name": name,
        "NAME": name.upper(),
        "version": __version__,
        "model": model,
        "network": network,
        "deployment": deployment,
        "library": library,
        "sources": [f"{name}.c", *(file for file in files if file.endswith(".c"))],
        "digest": np.frombuffer(digest(model), np.uint8),
        "encoder_digest": np.frombuffer(encoder_digest(model), np.uint8),
        "front_end": front_end,
        "ink": model.quantize_inputs(np.array([0.0, 1.0])).tolist(),
        "classes": list(zip(enum_names(labels, ["COUNT"]), labels, strict=True)),
        "work_bytes": plan.layout.work_bytes,
        "functions": functions,
        "classifier": write_classifier(model, name),
    }
    templates = {
        f"{name}.h": "model.h.j2",
        f"{name}.c": "model.c.j2",
        "CMakeLists.txt": "CMakeLists.txt.j2",
        f"{name}.mk": "model.mk.j2",
    }
    return Program(
        name,
        {file: render(template, **values) for file, template in templates.items()} | files,
        plan.layout.work_bytes,
        tuple(steps),
        plan.cost,
        _worst_inputs(network),
        library.sources,
        library.include_dirs,
        library.defines,
    )


def _worst_inputs(network: Network) -> np.ndarray:
    """Only a kernel that visits the set pixels, or the clear ones if they are fewer, depends on
    its input: it is slowest at half of each."""
    size = network.input_size
    counts = np.array([[size // 2], [min(size // 2 + 1, size)], [size]])
    order = np.random.default_rng(0).permutation(size)
    return (order < counts).astype(np.int8).reshape(-1, *network.input_shape)


def _describe(layer: Layer) -> str:
    words = [layer.kind.replace("_", " ")]
    if isinstance(layer, Windowed):
        words.append(dimensions(layer.window))
        words += [f"stride {dimensions(layer.stride)}"] if max(layer.stride) > 1 else []
        words += ["padded"] if any(layer.padding) else []
    return " ".join(words + ([] if layer.activation == "none" else [layer.activation]))
