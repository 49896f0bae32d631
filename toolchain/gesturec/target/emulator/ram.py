"""RAM, with the checks that Unicorn lacks: ECC, the bank boundary and the stack's limit."""

from collections.abc import Callable
from typing import Any

import unicorn
from unicorn import arm_const as arm

from gesturec.target.emulator.bus import Fault
from gesturec.target.parts import BANK_BOUNDARY, Part

_ACCESS = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
_LARGEST_PUSH = 64
_GUARD_BYTES = 4096

Check = Callable[[bool, int, int], None]


class Ram:
    """Hooks cover only bytes that sound firmware leaves alone, so they cost it no time.

    `after_hook` repairs the core's state after each of them.
    """

    def __init__(
        self, uc: unicorn.Uc, part: Part, stack_limit: int | None, after_hook: Callable[[], None]
    ) -> None:
        self._uc, self._part, self._after_hook = uc, part, after_hook
        self._stack_limit = part.ram.start if stack_limit is None else stack_limit
        self._unwritten: set[int] = set()
        self._ecc_hook: int | None = None
        uc.mem_map(part.ram.start, len(part.ram))
        if part.ram.start < BANK_BOUNDARY:
            self._watch(self._check_last_word, BANK_BOUNDARY - 4, BANK_BOUNDARY)
        if self._stack_limit > part.ram.start:
            guard = range(self._stack_limit - _GUARD_BYTES, self._stack_limit)
            self._watch(self._check_guard, guard.start, guard.stop, unicorn.UC_HOOK_MEM_WRITE)

    def lose_power(self) -> None:
        ram, ecc = self._part.ram, self._part.ecc_ram
        self._uc.mem_write(ram.start, (b"\xa7" if ecc else b"\0") * len(ram))
        self._unwritten = set(ecc[::4])
        if ecc and self._ecc_hook is None:
            self._ecc_hook = self._watch(self._check_ecc, ecc.start, ecc.stop)

    def stop_watching_written_words(self) -> None:
        """Call between runs of the core."""
        if self._ecc_hook is not None and not self._unwritten:
            self._uc.hook_del(self._ecc_hook)
            self._ecc_hook = None

    def push(self, address: int, content: bytes) -> None:
        """Stack an exception's frame."""
        if address < self._stack_limit:
            raise self._overflow(address)
        if address < BANK_BOUNDARY < address + len(content):
            raise crossing_fault(address)
        if self._unwritten:
            self._unwritten -= set(range(address, address + len(content), 4))
        self._uc.mem_write(address, content)

    def explain_stray(self, access: str, address: int) -> Fault:
        """The fault for an address where nothing is."""
        if self._is_stack(address):
            return self._overflow(address)
        if abs(address - BANK_BOUNDARY) < 2**24:
            return Fault(f"{access} of {address:#x}, outside {self._part.describe_ram()}")
        return Fault(f"{access} of {address:#x}, where the {self._part.name} allows none")

    def crossing_starts(self, words: int) -> range:
        """The addresses from which a burst of `words` would cross between the banks."""
        return range(max(self._part.ram.start, BANK_BOUNDARY - 4 * words + 4), BANK_BOUNDARY)

    def _watch(self, check: Check, start: int, stop: int, kinds: int = _ACCESS) -> int:
        def hook(_uc: Any, kind: int, address: int, size: int, _value: int, _: None) -> None:
            check(kind == unicorn.UC_MEM_WRITE, address, size)
            self._after_hook()

        return self._uc.hook_add(kinds, hook, begin=start, end=stop - 1)

    def _check_ecc(self, writing: bool, address: int, size: int) -> None:
        if writing and size >= 4 and address % 4 == 0:
            self._unwritten.difference_update(range(address, address + size, 4))
        elif address & ~3 in self._unwritten or address + size - 1 & ~3 in self._unwritten:
            raise Fault(
                f"{'narrow write' if writing else 'read'} of {address:#x}, whose ECC was never "
                "set: write all RAM with 32-bit stores after power-on"
            )

    def _check_last_word(self, _writing: bool, address: int, size: int) -> None:
        if address + size > BANK_BOUNDARY:
            raise crossing_fault(address)

    def _check_guard(self, _writing: bool, address: int, _size: int) -> None:
        if self._is_stack(address):
            raise self._overflow(address)

    def _is_stack(self, address: int) -> bool:
        return self._uc.reg_read(arm.UC_ARM_REG_SP) - _LARGEST_PUSH <= address < self._stack_limit

    def _overflow(self, address: int) -> Fault:
        return Fault(
            f"stack overflow: the stack reached {address:#x}, below its limit "
            f"{self._stack_limit:#x}. Set a larger STACK_SIZE in the board's memory.ld"
        )


def crossing_fault(address: int) -> Fault:
    return Fault(
        f"the access at {address:#x} crosses the RAM bank boundary {BANK_BOUNDARY:#x}: "
        "keep every object and the stack within one bank"
    )
