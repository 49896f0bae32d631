"""Spelling things in C: names, literals, tables, and the templates that hold the rest."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from gesturec.codegen.kernel import Code
from gesturec.errors import InputError

if TYPE_CHECKING:
    import jinja2

_WIDTH = 100
_MAX_NAME_LENGTH = 40
_WHOLE_INDEX = re.compile(r"\[\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)\]")
# A header of one of these names would hide one that the generated code or its user includes.
_TAKEN_NAMES = {
    "assert", "board", "ctype", "errno", "features", "float", "foil", "gesturec", "gk",
    "inttypes", "limits", "math", "signal", "sound", "stdarg", "stdbool", "stddef", "stdint",
    "stdio", "stdlib", "string", "time",
}  # fmt: skip


def check_name(name: str) -> None:
    if not re.fullmatch(rf"[A-Za-z][A-Za-z0-9_]{{0,{_MAX_NAME_LENGTH - 1}}}", name):
        raise InputError(
            f"--name {name!r} cannot start a C name: use a letter, then up to "
            f"{_MAX_NAME_LENGTH - 1} letters, digits or underscores, as in tap_2"
        )
    if name.lower() in _TAKEN_NAMES or name.lower().startswith(("gesturec_", "gk_")):
        raise InputError(f"--name {name} clashes with another header: try my_{name}")


def enum_names(labels: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A distinct upper-case tail of a C name for each label."""
    used, names = set(taken), []
    for index, label in enumerate(labels):
        plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
        name = "_".join(re.findall("[A-Z0-9]+", plain.upper()))[:_MAX_NAME_LENGTH] or str(index)
        while name in used:
            name += f"_{index}"
        used.add(name)
        names.append(name)
    return names


def string_literal(text: str) -> str:
    """UTF-8 in plain ASCII, with nothing that could end a comment or make a trigraph."""
    encoded = text.encode(errors="replace")
    spelt = (chr(n) if 32 <= n < 127 and n not in b'"\\?*/' else f"\\{n:03o}" for n in encoded)
    return f'"{"".join(spelt)}"'


def table(name: str, values: np.ndarray, qualifier: str = "static ") -> str:
    """A constant array of the values' type, flat and wrapped."""
    flat = values.ravel().tolist()
    if values.dtype.kind == "u":
        items = [f"0x{value:0{2 * values.itemsize}X}u" for value in flat]
    else:
        items = ["INT32_MIN" if value == -(2**31) else str(value) for value in flat]
    width = max(map(len, items))
    per_line = 1 << ((_WIDTH - 4) // (width + 2)).bit_length() - 1
    lines = (
        "    " + " ".join(f"{item:>{width}}," for item in items[start : start + per_line])
        for start in range(0, len(items), per_line)
    )
    # Packed words are read entry by entry, which should not straddle cache lines.
    attributes = "GESTUREC_CONSTANTS" + " GK_ON_LINE" * (values.dtype == np.uint32)
    head = f"{qualifier}const {values.dtype.name}_t {name}[{len(flat)}] {attributes} = {{"
    return "\n".join([head, *lines, "};"])


def plus(expression: str, amount: int) -> str:
    """`expression + amount`, as one would write it."""
    return f"{expression} {'+' if amount > 0 else '-'} {abs(amount)}" if amount else expression


def times(expression: str, factor: int) -> str:
    return expression if factor == 1 else f"({expression} * {factor})"


def dimensions(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def render_code(template: str, symbol: str, **values: object) -> Code:
    """A step from a template's blocks `definitions` and `body`."""
    loaded = _environment().get_template(template)
    context = loaded.new_context({"symbol": symbol, **values})
    definitions, body = (
        "".join(loaded.blocks[name](context)) if name in loaded.blocks else ""
        for name in ("definitions", "body")
    )
    return Code(_tidied(definitions, _WIDTH), _tidied(body, _WIDTH - 4))


def _tidied(code: str, width: int) -> str:
    """Without the brackets that `times` leaves around a whole index, and with long lines broken."""
    lines = []
    for line in _WHOLE_INDEX.sub(r"[\1]", code.strip("\n")).split("\n"):
        indent = " " * (len(line) - len(line.lstrip()) + 4)
        while len(line) > width and not line.lstrip().startswith(("/*", "*")):
            cut = max(line.rfind(", ", 0, width) + 1, line.rfind(" = ", 0, width) + 2)
            if cut <= len(indent):
                break
            lines.append(line[:cut])
            line = indent + line[cut + 1 :]
        lines.append(line)
    return "\n".join(lines)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2  # estimating writes no text, and should not pay for this import

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gesturec.codegen"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update(table=table, plus=plus, times=times, enumerate=enumerate)
    environment.filters.update(string_literal=string_literal, dimensions=dimensions)
    return environment
