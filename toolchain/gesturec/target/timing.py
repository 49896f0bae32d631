"""Cycles of Thumb code on a Cortex-M4 or M0+ with zero wait states, a basic block at a time.

docs/performance.md lists the rules and where they come from.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import capstone

from gesturec.board import Core

Kind = Literal["load", "store", "burst", "branch", "it", "other"]

_CONDITION = r"(?P<condition>eq|ne|hs|cs|lo|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_TIMED = re.compile(
    r"(?P<name>(?:ldr|str)(?:d|ex[bh]?|s?[bh])?|v?(?:ldm|stm)(?:ia|db)?|v?push|v?pop|vldr|vstr"
    r"|b|bl|bx|blx|cbn?z|tb[bh]|[su]div|it[te]*|mrs|msr|[di][sm]b"
    r"|vdiv|vsqrt|vn?ml[as]|vfn?m[as]|vmov|cmp|cmn|tst|teq)" + _CONDITION + r"(?:\..*)?"
)
_REGISTER = re.compile(r"\b(?:[rsd]\d+|sb|sl|fp|ip|sp|lr|pc)\b")
_TWO_RESULTS = ("smull", "umull", "smlal", "umlal", "umaal", "smlsld")
_M4_CYCLES = {"sdiv": 12, "udiv": 12, "vdiv": 14, "vsqrt": 14, "mrs": 2, "msr": 2, "isb": 3}
_M0_CYCLES = {"mrs": 3, "msr": 3, "dmb": 3, "dsb": 3, "isb": 3}


class _Instruction(NamedTuple):
    """`cycles` when it stands alone; a branch adds `refill` when it is taken."""

    kind: Kind
    cycles: int
    refill: int = 0
    transfers: int = 0
    address_registers: frozenset[str] = frozenset()
    results: frozenset[str] = frozenset()
    written_back: str | None = None
    conditional: bool = False


class Access(NamedTuple):
    """An instruction that reads or writes memory, in `transfers` bus accesses.

    One in an IT block is `conditional`; when skipped it takes 1 cycle in place of `cycles`.
    """

    address: int
    transfers: int
    cycles: int
    must_align: bool
    conditional: bool


@dataclass(frozen=True, slots=True)
class Block:
    """Straight-line code. `cycles` is its cost with aligned data, up to any taken branch.

    `starts_unaligned` says that it opens with a 32-bit instruction that straddles two words.
    """

    address: int
    end: int
    instructions: int
    cycles: int
    refill: int
    may_fall_through: bool
    starts_unaligned: bool
    accesses: tuple[Access, ...]

    def cycles_before(self, following: "Block | None") -> int:
        """The cost when `following` runs next, which tells whether the last branch was taken."""
        if following is None:
            return self.cycles + self.refill
        if self.may_fall_through and following.address == self.end:
            return self.cycles
        return self.cycles + self.refill + following.starts_unaligned


def time_block(code: bytes, address: int, core: Core) -> Block:
    """Time the instructions in `code`, of which only the last may branch."""
    pipelined = core != "cortex-m0plus"
    total = count = previous_size = 0
    previous = _Instruction("other", 0)
    accesses = []
    starts_unaligned = False
    for at, size, mnemonic, operands in disassembler().disasm_lite(code, address):
        current = _decode(mnemonic, operands, pipelined)
        cycles = current.cycles
        if pipelined:
            cycles += _interplay(previous, previous_size, current)
            starts_unaligned |= at == address and size == 4 and address % 4 != 0
        if current.transfers:
            must_align = current.kind == "burst" or not pipelined
            accesses.append(Access(at, current.transfers, cycles, must_align, current.conditional))
        total, count, previous, previous_size = total + cycles, count + 1, current, size
    falls = previous.conditional or not previous.refill
    end = address + len(code)
    return Block(
        address, end, count, total, previous.refill, falls, starts_unaligned, tuple(accesses)
    )


def unaligned_cycles(address: int, size: int) -> int:
    """What a Cortex-M4 adds to a single load or store that is not aligned to its size."""
    if address % size == 0:
        return 0
    return 2 if size == 4 and address % 2 else 1


def _interplay(previous: _Instruction, previous_size: int, current: _Instruction) -> int:
    """The cycles that a Cortex-M4 gains or loses on an instruction through the one before."""
    if current.kind == "it":
        return -1 if previous_size == 2 else 0
    waits = not current.address_registers.isdisjoint(previous.results)
    if previous.kind == "load":
        overlaps = not waits and previous.written_back not in current.address_registers
        return -1 if overlaps and current.kind in ("load", "store") and current.cycles > 1 else 0
    return 1 if waits and previous.kind == "other" else 0


@cache
def disassembler() -> capstone.Cs:
    return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


@lru_cache(maxsize=2**16)
def _decode(mnemonic: str, operands: str, pipelined: bool) -> _Instruction:
    match = _TIMED.fullmatch(mnemonic)
    name, conditional = (match["name"], bool(match["condition"])) if match else ("", False)
    registers = _REGISTER.findall(operands)
    if name.startswith(("ldr", "str", "vldr", "vstr")):
        decoded = _single_transfer(name, operands, pipelined)
    elif "{" in operands:
        decoded = _multiple_transfer(operands)
    elif name in ("tbb", "tbh"):
        decoded = _Instruction("branch", 3, 3, 1, frozenset(registers))
    elif name in ("b", "bl", "cbz", "cbnz"):
        decoded = _Instruction("branch", 2 if name == "bl" and not pipelined else 1, 1)
        conditional |= name.startswith("cb")
    elif name in ("bx", "blx") or registers[:1] == ["pc"]:
        decoded = _Instruction("branch", 1, 2 if pipelined else 1)
        conditional |= mnemonic not in ("bx", "blx", "mov", "add")
    elif name.startswith("it"):
        decoded = _Instruction("it", 1)
    else:
        cycles = (_M4_CYCLES if pipelined else _M0_CYCLES).get(name, 1)
        if name.startswith("v") and name not in _M4_CYCLES:
            cycles = 3 if name != "vmov" else 2 if len(registers) > 2 else 1
        compares = name in ("cmp", "cmn", "tst", "teq")
        results = 0 if compares else 2 if mnemonic.startswith(_TWO_RESULTS) else 1
        decoded = _Instruction("other", cycles, results=frozenset(registers[:results]))
    return decoded._replace(conditional=conditional)


def _single_transfer(name: str, operands: str, pipelined: bool) -> _Instruction:
    data_text, _, address_text = operands.partition("[")
    data, address = _REGISTER.findall(data_text), _REGISTER.findall(address_text)
    bases = frozenset(address)
    if name in ("ldrd", "strd"):
        return _Instruction("burst", 3, 0, 2, bases)
    if name.startswith("v") or "ex" in name:
        return _Instruction("burst", 3 if data[0].startswith("d") else 2, 0, 1, bases)
    written_back = address[0] if "!" in address_text or "]," in address_text else None
    if name.startswith("str"):
        return _Instruction("store", 1 if pipelined and len(address) == 1 else 2, 0, 1, bases)
    if data == ["pc"]:
        return _Instruction("branch", 2, 3, 1, bases)
    contends_with_fetch = pipelined and address[0] == "pc"
    return _Instruction("load", 2 + contends_with_fetch, 0, 1, bases, frozenset(data), written_back)


def _multiple_transfer(operands: str) -> _Instruction:
    base_text, _, list_text = operands.partition("{")
    bases = frozenset(_REGISTER.findall(base_text) or ["sp"])
    listed = _REGISTER.findall(list_text)
    words = len(listed) * (2 if listed[0].startswith("d") else 1)
    refill = 2 if "pc" in listed else 0
    return _Instruction("burst", 1 + words, refill, len(listed), bases)
