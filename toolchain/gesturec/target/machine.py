"""A bare Cortex-M core in Unicorn, with no peripherals. It calls a function and traces it."""

import io
from collections.abc import Sequence
from typing import Any

import unicorn
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm

from gesturec.board import Core
from gesturec.errors import CheckFailed
from gesturec.target.interruption import interruption_held
from gesturec.target.symbols import Symbols
from gesturec.target.timing import Block, time_block
from gesturec.target.trace import RAM_START, Trace

# Code starts where it does on an S32K, after the vectors and the flash configuration field.
LINKER_SCRIPT = f"""
MEMORY {{
    flash (rx) : ORIGIN = 0x410, LENGTH = 256M
    ram (rw) : ORIGIN = {RAM_START:#x}, LENGTH = 256M
}}
SECTIONS {{
    .text : {{ *(.text*) *(.rodata*) }} > flash
    .data : {{ *(.data*) }} > ram
    .bss : {{ *(.bss*) *(COMMON) }} > ram
    /DISCARD/ : {{ *(.ARM.exidx*) *(.ARM.extab*) }}
}}
"""
MAX_BLOCKS = 20_000_000

_PAGE = 4096
_RETURN_ADDRESS = 0x100
_IT_STATE = 0x0600_FC00
_ARGUMENTS = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3)
_PRESERVED = (*(getattr(arm, f"UC_ARM_REG_R{n}") for n in range(4, 12)), arm.UC_ARM_REG_SP)


class Executable(Symbols):
    """An ELF that was linked with `LINKER_SCRIPT`."""

    def __init__(self, elf: bytes) -> None:
        super().__init__(elf)
        file = ELFFile(io.BytesIO(elf))
        placed = [s for s in file.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        self.sections: dict[int, bytes] = {s["sh_addr"]: s.data() for s in placed if s["sh_size"]}
        self.flash_bytes: int = sum(s["sh_size"] for s in placed if s["sh_type"] != "SHT_NOBITS")
        ends = [start + len(content) for start, content in self.sections.items()]
        self.flash_end = max(end for end in ends if end < RAM_START)
        self.ram_end = max(*ends, RAM_START)

    def address_of(self, name: str) -> int:
        return next(function.address for function in self.functions if function.name == name)


class Machine:
    """RAM runs from `RAM_START` to `ram_end`, where the stack starts.

    A `detailed` machine also traces memory accesses, which makes it several times slower.
    """

    def __init__(self, executable: Executable, core: Core, ram_end: int, detailed: bool) -> None:
        self.lowest_stack = self._ram_end = ram_end
        self._executable, self._core = executable, core
        self._known: dict[tuple[int, int], tuple[Block, bool]] = {}
        self._trace, self._skippable = Trace(), False
        self._interrupted: list[int] = []
        # UC_MODE_MCLASS would override the model below with a Cortex-M33.
        uc: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self._uc = uc
        small = core == "cortex-m0plus"
        uc.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0 if small else arm.UC_CPU_ARM_CORTEX_M4)
        uc.ctl_set_tcg_buffer_size(64 * 2**20)
        read, write, run = unicorn.UC_PROT_READ, unicorn.UC_PROT_WRITE, unicorn.UC_PROT_EXEC
        uc.mem_map(0, _whole_pages(executable.flash_end), read | run)
        uc.mem_map(RAM_START, _whole_pages(ram_end - RAM_START), read | write)
        for address, content in executable.sections.items():
            uc.mem_write(address, content)
        uc.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block)
        if detailed:
            uc.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, self._on_access)

    def write(self, address: int, content: bytes) -> None:
        self._uc.mem_write(address, content)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._uc.mem_read(address, size))

    def call(self, address: int, arguments: Sequence[int]) -> tuple[int, Trace]:
        """Run a function; return its signed result and its trace."""
        uc, trace = self._uc, Trace()
        self._trace = trace
        preserved = [0xA5A5_0000 + n for n in range(len(_PRESERVED) - 1)] + [self._ram_end]
        registers = [*zip(_ARGUMENTS, arguments, strict=False)]
        registers += [*zip(_PRESERVED, preserved, strict=True)]
        uc.reg_write_batch([*registers, (arm.UC_ARM_REG_LR, _RETURN_ADDRESS | 1)])
        try:
            with interruption_held() as self._interrupted:
                uc.emu_start(address | 1, _RETURN_ADDRESS)
        except unicorn.UcError as error:
            function = self._executable.function_at(trace.blocks[-1].address)
            raise CheckFailed(f"the compiled code faults in {function}: {error}") from error
        if list(uc.reg_read_batch(_PRESERVED)) != preserved:
            raise CheckFailed("the compiled code changes a register that its caller relies on")
        result = uc.reg_read(arm.UC_ARM_REG_R0)
        return result - (result >> 31 << 32), trace

    def _on_block(self, uc: unicorn.Uc, address: int, size: int, _: None) -> None:
        known = self._known.get((address, size))
        if known is None:
            block = time_block(self.read(address, size), address, self._core)
            known = block, any(access.conditional for access in block.accesses)
            self._known[address, size] = known
            self.lowest_stack = min(self.lowest_stack, uc.reg_read(arm.UC_ARM_REG_SP))
        block, self._skippable = known
        trace = self._trace
        trace.blocks.append(block)
        trace.first_accesses.append(len(trace.accesses))
        if self._interrupted:
            uc.emu_stop()
        if len(trace.blocks) > MAX_BLOCKS:
            raise CheckFailed(f"the compiled code is still running after {MAX_BLOCKS:,} branches")

    def _on_access(
        self, uc: unicorn.Uc, kind: int, address: int, size: int, _value: int, _: None
    ) -> None:
        trace = self._trace
        if self._skippable:
            trace.conditional[len(trace.accesses)] = uc.reg_read(arm.UC_ARM_REG_PC)
            # Unicorn stores the IT state before this hook and never clears it, so the next block
            # would run as if it were inside the IT block.
            uc.reg_write(arm.UC_ARM_REG_XPSR, uc.reg_read(arm.UC_ARM_REG_XPSR) & ~_IT_STATE)
        trace.accesses.append(address << 8 | size << 1 | (kind == unicorn.UC_MEM_WRITE))


def _whole_pages(size: int) -> int:
    return (size // _PAGE + 1) * _PAGE
