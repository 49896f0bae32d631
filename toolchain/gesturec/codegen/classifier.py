"""The prototype search and the rejection rules, which every back end shares."""

import numpy as np

from gesturec.board import Board
from gesturec.codegen.kernel import Code, Kernel, flash_stalls, has_dsp
from gesturec.codegen.memory import aligned
from gesturec.codegen.text import render
from gesturec.model import Model

_LONGEST_HELD = 16


def price_classifier(model: Model, board: Board) -> Kernel:
    classifier, size = model.classifier, model.network.output_size
    cycles, code, constants, names = 6.0, 8, 0, 0
    if classifier is not None:
        names = sum(len(name) + 5 for name in classifier.names)
        if classifier.prototypes is None:
            cycles, code = 12 + 9 * size, 48
        else:
            count = len(classifier.prototypes)
            per_word = (11 if classifier.metric == "l2" else 6) if has_dsp(board) else 48
            cycles = 40 + count * (10 + per_word * aligned(size) / 4)
            code, constants = 240, count * (aligned(size) + 4)
        if classifier.min_peak is not None:
            cycles, code = cycles + 10 + 9 * size, code + 48
    return Kernel(
        "nearest prototype",
        lambda name: Code(write_classifier(model, name), ""),
        cycles,
        flash_stalls(board, code + constants),
        code + constants + names,
        stack_bytes=32,
    )


def _together(model: Model) -> int:
    """A short vector stays in registers. A long one is unpacked once for three prototypes."""
    prototypes = model.classes().prototypes
    assert prototypes is not None
    return min(len(prototypes), 3) if prototypes.shape[1] > _LONGEST_HELD else 1


def write_classifier(model: Model, name: str) -> str:
    classifier, tables, together = model.classifier, {}, 1
    if classifier is not None and classifier.prototypes is not None:
        (count, size), together = classifier.prototypes.shape, _together(model)
        # A repeat of the last prototype ties with it, and so is never the nearest.
        padded = np.pad(classifier.prototypes, ((0, -count % together), (0, 0)), "edge")
        tables["prototypes"] = np.pad(padded, ((0, 0), (0, aligned(size) - size)))
        if classifier.metric == "l2":
            tables["squares"] = np.square(padded, dtype=np.int32).sum(axis=1, dtype=np.int32)
        if classifier.owners != tuple(range(count)):
            tables["owners"] = np.array(classifier.owners, np.int16)
        if classifier.max_distances is not None:
            tables["max_distances"] = classifier.max_distances
    values = {"classifier": classifier, "tables": tables, "together": together}
    return render("classifier.c.j2", name=name, NAME=name.upper(), **values).strip("\n")
