"""The prototype search and the rejection rules, which every back end shares."""

import numpy as np

from gesturec.board import Board
from gesturec.codegen.kernel import Code, Kernel, flash_stalls, has_dsp
from gesturec.codegen.memory import aligned
from gesturec.codegen.text import render
from gesturec.model import Classifier, Model

_LONGEST_HELD = 16


def price_classifier(model: Model, board: Board) -> Kernel:
    classifier, size = model.classifier, model.network.output_size
    dsp = has_dsp(board)
    cycles, code, constants = 0.0, 4.0, 0
    if classifier is not None and classifier.prototypes is None:
        cycles, code = 8 + (8.5 if dsp else 10) * size, 40
    elif classifier is not None and classifier.prototypes is not None:
        cycles, code, constants = _search_price(classifier, dsp)
        if classifier.max_distances is not None:
            cycles, code, constants = cycles + 8, code + 24, constants + 4 * len(classifier.owners)
        constants += 2 * len(classifier.owners) * (len(classifier.owners) > len(classifier.names))
    if classifier is not None and classifier.min_peak:
        cycles, code = cycles + 8 + (7.5 if dsp else 9) * size, code + 40 + 12 * min(size, 6)
    cached = board.flash_timing and board.flash_timing.cache_bytes
    jumps = 6 + code / 70 + constants / 16 * (size > _LONGEST_HELD) if cached else 0.21 * cycles
    return Kernel(
        "nearest prototype",
        lambda name: Code(write_classifier(model, name), ""),
        cycles,
        flash_stalls(board, code + constants, jumps),
        code + constants,
        stack_bytes=_stack_bytes(classifier, size, dsp),
    )


def _stack_bytes(classifier: Classifier | None, size: int, dsp: bool) -> int:
    if classifier is None or classifier.prototypes is None:
        return 32
    if dsp:
        return 32 if size <= _LONGEST_HELD else 72
    # A held vector does not fit a Cortex-M0+'s registers, and is spilled a word for each value.
    return max(88, 8 * size + 20) if size <= _LONGEST_HELD else 120


def _search_price(classifier: Classifier, dsp: bool) -> tuple[float, float, int]:
    """Cycles, code and constants."""
    assert classifier.prototypes is not None
    (count, size), together = classifier.prototypes.shape, _together(classifier.prototypes)
    count += -count % together
    squared, (words, odd) = classifier.metric == "l2", divmod(size, 4)
    if not dsp:
        per_word, per_odd, word_code = (27.0, 7.0, 40) if squared else (38, 10, 56)
    elif squared:
        per_word, per_odd, word_code = (7 if size <= _LONGEST_HELD else 8.3), 3.5, 26
    else:
        per_word, per_odd, word_code = 4.8, 6, 18
    each = words * per_word + odd * per_odd
    cycles = 24 + count * (each + 12) + squared * each * 0.8
    unrolled = (words if size <= _LONGEST_HELD else 2 + words % 2) + odd / 2
    code = 120 + 24 * together + unrolled * word_code * (together + 0.7 * squared)
    return cycles, code, count * (aligned(size) + 4 * squared)


def _together(prototypes: np.ndarray) -> int:
    """A short vector stays in registers. A long one is unpacked once for three prototypes."""
    return min(len(prototypes), 3) if prototypes.shape[1] > _LONGEST_HELD else 1


def write_classifier(model: Model, name: str) -> str:
    classifier, tables, together = model.classifier, {}, 1
    if classifier is not None and classifier.prototypes is not None:
        (count, size), together = classifier.prototypes.shape, _together(classifier.prototypes)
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
