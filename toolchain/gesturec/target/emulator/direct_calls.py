"""Unicorn's C interface without its Python wrappers, which triple the cost of the hottest calls."""

import ctypes
from collections.abc import Callable
from typing import Any

import unicorn
from unicorn.unicorn_py3.unicorn import uclib

_ADDRESS_HOOK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint32)
_DEVICE_ACCESS = (ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint)
_DEVICE_READ = ctypes.CFUNCTYPE(ctypes.c_uint64, *_DEVICE_ACCESS)
_DEVICE_WRITE = ctypes.CFUNCTYPE(None, *_DEVICE_ACCESS, ctypes.c_uint64)

Hook = Callable[[int, int, int], None]


class DirectCalls:
    """Callbacks get Unicorn's handle first, and must not raise."""

    def __init__(self, uc: unicorn.Uc) -> None:
        self._handle = uc._uch
        self._word = ctypes.c_uint32()
        self._pointer = ctypes.byref(self._word)
        self._callbacks: list[Any] = []
        library = ctypes.PyDLL(uclib._name, handle=uclib._handle)
        self._read, self._write = library.uc_reg_read, library.uc_reg_write

    def read(self, register: int) -> int:
        self._read(self._handle, register, self._pointer)
        return self._word.value

    def write(self, register: int, value: int) -> None:
        self._word.value = value
        self._write(self._handle, register, self._pointer)

    def add_hook(self, kind: int, hook: Hook, first: int = 1, last: int = 0) -> None:
        """A block or code hook, which gets the address and the size."""
        self._callbacks.append(_ADDRESS_HOOK(hook))
        span = ctypes.c_uint64(first), ctypes.c_uint64(last)
        added = ctypes.byref(ctypes.c_size_t())
        uclib.uc_hook_add(self._handle, added, kind, self._callbacks[-1], None, *span)

    def map_device(
        self, start: int, size: int, read: Callable[..., int], write: Callable[..., None]
    ) -> None:
        """The callbacks get the offset, the size, and any value written."""
        self._callbacks += (_DEVICE_READ(read), _DEVICE_WRITE(write))
        reader, writer = self._callbacks[-2:]
        uclib.uc_mmio_map(self._handle, start, size, reader, None, writer, None)
