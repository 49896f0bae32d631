"""The instructions in a block that Unicorn runs where the chip would fault."""

import re
from dataclasses import dataclass
from functools import lru_cache

from unicorn import arm_const as arm

from gesturec.target.timing import disassembler

_BURST = re.compile(r"(?P<kind>v?(?:ldm|stm)|v?push|v?pop|ldrd|strd|vldr|vstr|ldrex|strex)(db)?")
_OFFSET = re.compile(r", #(-?\w+)\]")
_NAMES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12"}


@dataclass(frozen=True)
class Burst:
    """Transfers `words` words, from `offset` past the address in the `base` register."""

    address: int
    mnemonic: str
    base: int
    offset: int
    words: int


@dataclass(frozen=True)
class Hazards:
    bursts: tuple[Burst, ...]
    uses_fpu: bool


@lru_cache(maxsize=2**14)
def find_hazards(code: bytes, address: int) -> Hazards:
    """Bursts from SP or PC are left out, since the core keeps those aligned."""
    bursts, uses_fpu = [], False
    for at, _, mnemonic, operands in disassembler().disasm_lite(code, address):
        uses_fpu |= mnemonic.startswith("v")
        match = _BURST.match(mnemonic)
        if not match or mnemonic.startswith(("ldrexb", "ldrexh", "strexb", "strexh")):
            continue
        if "[" in operands:
            base = re.split(r"[,\]]", operands.partition("[")[2])[0]
            words = 2 if match["kind"] in ("ldrd", "strd") or operands[0] == "d" else 1
            offset = int(found[1], 0) if (found := _OFFSET.search(operands)) else 0
        else:
            base = "sp" if operands[0] == "{" else re.split(r"[!,]", operands)[0]
            listed = operands.partition("{")[2].split(", ")
            words = len(listed) * (2 if listed[0][0] == "d" else 1)
            offset = -4 * words if match[2] else 0
        if base not in ("sp", "pc"):
            register = getattr(arm, f"UC_ARM_REG_{_NAMES.get(base, base).upper()}")
            bursts.append(Burst(at, match["kind"].upper(), register, offset, words))
    return Hazards(tuple(bursts), uses_fpu)
