"""Entering and leaving an exception, which Unicorn does not do."""

import struct

import unicorn
from unicorn import arm_const as arm

from gesturec.target.emulator.direct_calls import DirectCalls
from gesturec.target.emulator.ram import Ram

EXCEPTION_RETURNS = 0xFFFF_FFE0

_BASIC = [
    *(getattr(arm, f"UC_ARM_REG_R{n}") for n in (0, 1, 2, 3, 12, 14, 15)),
    arm.UC_ARM_REG_XPSR,
]
_FPU = [*(getattr(arm, f"UC_ARM_REG_S{n}") for n in range(16)), arm.UC_ARM_REG_FPSCR]
_FRAMES = {False: (_BASIC, struct.Struct("<8I")), True: (_BASIC + _FPU, struct.Struct("<25I4x"))}
_PC, _XPSR = 6, 7
_PADDED, _THUMB = 1 << 9, 1 << 24
_TO_THREAD, _WITHOUT_FPU = 1 << 3, 1 << 4
_ENTRY_CYCLES, _RETURN_CYCLES, _FPU_CYCLES = 12, 10, 17


class Frames:
    """On the main stack only. Both methods return the cycles that they take."""

    def __init__(self, uc: unicorn.Uc, direct: DirectCalls, ram: Ram) -> None:
        self._uc, self._ram, self._get, self._set = uc, ram, direct.read, direct.write

    def enter(self, exception: int, handler: int, from_thread: bool, with_fpu: bool) -> int:
        registers, layout = _FRAMES[with_fpu]
        stack, frame = self._get(arm.UC_ARM_REG_SP), [*map(self._get, registers)]
        frame[_XPSR] |= _PADDED if stack % 8 else 0
        stack = stack - layout.size & ~7
        self._ram.push(stack, layout.pack(*frame))
        link = EXCEPTION_RETURNS | 1 | _TO_THREAD * from_thread | _WITHOUT_FPU * (not with_fpu)
        self._set(arm.UC_ARM_REG_XPSR, _THUMB | exception)
        self._set(arm.UC_ARM_REG_SP, stack)
        self._set(arm.UC_ARM_REG_LR, link)
        self._set(arm.UC_ARM_REG_PC, handler)
        return _ENTRY_CYCLES + _FPU_CYCLES * with_fpu

    def leave(self) -> int:
        with_fpu = not self._get(arm.UC_ARM_REG_PC) & _WITHOUT_FPU
        registers, layout = _FRAMES[with_fpu]
        stack = self._get(arm.UC_ARM_REG_SP)
        frame = list(layout.unpack(self._uc.mem_read(stack, layout.size)))
        stack += layout.size + (4 if frame[_XPSR] & _PADDED else 0)
        frame[_PC] |= 1
        frame[_XPSR] &= ~_PADDED
        for register, value in zip(registers, frame, strict=True):
            self._set(register, value)
        self._set(arm.UC_ARM_REG_SP, stack)
        return _RETURN_CYCLES + _FPU_CYCLES * with_fpu
