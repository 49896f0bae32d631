"""Thumb-2 assembly as the statements of a naked C function.

A function of assembly alone has fourteen registers, and the same cycles, with any compiler and any
flags. Its frame holds its own variables, its first four arguments, and then any further ones.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence

REGISTERS = tuple(f"r{n}" for n in range(12))  # and ip and lr, which serve as pointers
LONGEST_OFFSET = 4095
LONGEST_STEP = 255  # of a load that moves its pointer, and the furthest that a load reaches back
CALL_CYCLES = 34  # the call, and saving and restoring the registers
SAVED_BYTES = 52

# These have 16-bit forms too. After an odd number of those, 32-bit loads may no longer overlap.
_NARROW = re.compile(
    r"^(ldr|str[bh]?|cmp|b(?:eq|ne|gt)|adds?|subs|mov) (?!.*(?:\[ip|\[lr|\], |#-|;))"
)
_TWO_OPERANDS = re.compile(r"^(adds?|subs) (\w+), ([^,]+)$")  # which clang refuses with .w
_LINE_WIDTH = 84
_STATEMENT_LINES = 36  # keeps each string within the 4095 characters that C99 promises


class Listing:
    def __init__(self, arguments: Sequence[str], variables: Sequence[str], comment: str) -> None:
        in_registers = [*arguments, "", "", "", ""][:4]
        self._frame = (*variables, *in_registers, *[""] * 9, *arguments[4:])
        self._variable_bytes = 4 * len(variables)
        self._sections: list[tuple[str, list[str]]] = []
        self.section(comment)
        self.emit(["push {r0-r11, lr}", f"sub sp, #{self._variable_bytes}"])

    def word(self, name: str) -> tuple[str, int]:
        return "sp", 4 * self._frame.index(name)

    def slot(self, name: str) -> str:
        return "[{}, #{}]".format(*self.word(name))

    def load(self, register: str, name: str) -> str:
        return f"ldr {register}, {self.slot(name)}"

    def store(self, register: str, name: str) -> str:
        return f"str {register}, {self.slot(name)}"

    def section(self, comment: str) -> None:
        self._sections.append((comment, []))

    def emit(self, *groups: Iterable[str]) -> None:
        """Each group of instructions starts a line."""
        for group in groups:
            wide = (
                _NARROW.sub(r"\1.w ", _TWO_OPERANDS.sub(r"\1 \2, \2, \3", item)) for item in group
            )
            joined = " ".join(f"{item};".replace(" ", "\0") for item in wide).replace(":;", ":")
            lines = textwrap.wrap(joined, _LINE_WIDTH, break_on_hyphens=False)
            self._sections[-1][1].extend(line.replace("\0", " ").rstrip(";") for line in lines)

    def loop(self, label: int) -> None:
        """A branch to an instruction that straddles two words would take a cycle more."""
        self.emit([".p2align 2", f"{label}:"])

    def advance(self, steps: dict[str, int], counter: str, label: int) -> None:
        """Step up to three pointers, count down, and go round again."""
        names = [*steps, counter]
        self.emit(
            [self.load(f"r{n}", name) for n, name in enumerate(names)],
            [line for n, step in enumerate(steps.values()) for line in add(f"r{n}", step, "r4")],
            [f"subs r{len(steps)}, #1", *(self.store(f"r{n}", v) for n, v in enumerate(names))],
            [f"bne {label}b"],
        )

    def finish(self) -> str:
        self.emit([f"add sp, #{self._variable_bytes + 16}", "pop {r4-r11, pc}"])
        parts = []
        for comment, lines in self._sections:
            parts.append(f"/* {comment} */")
            for start in range(0, len(lines), _STATEMENT_LINES):
                strings = (f'"{line}\\n"' for line in lines[start : start + _STATEMENT_LINES])
                parts.append("__asm(" + "\n      ".join(strings) + ");")
        return "\n".join(parts)


def move(register: str, value: int) -> list[str]:
    lines, upper = [f"movw {register}, #{value & 0xFFFF}"], value >> 16 & 0xFFFF
    return [*lines, f"movt {register}, #{upper}"] if upper else lines


def add(register: str, amount: int, spare: str, start: str = "") -> list[str]:
    """Adds to `register`, or sets it to `start` plus the amount. The flags stay as they are."""
    name = "add" if amount >= 0 else "sub"
    if abs(amount) > LONGEST_OFFSET:
        return [*move(spare, abs(amount)), f"{name} {register}, {start or register}, {spare}"]
    return [f"{name}w {register}, {start or register}, #{abs(amount)}"] if amount or start else []
