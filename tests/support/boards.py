"""Boards for the serial tests: the application compiled for this machine, and a bad line."""

import ctypes
import time
from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np
import serial

from gesturec.codegen import generate_c
from gesturec.deployment import Deployment
from support.host_c import firmware_files, host_library, pointer

TEARS = UNTOUCHED, HALF_DONE, UNREADABLE, COMPLETE = range(4)

# What main.c does, with the test in place of its loop.
_DRIVER = """
#include "app/live.h"
#include "app/recogniser.h"
#include "app/sensor.h"
#include "app/session.h"
void boot(void) { recogniser_init(); sensor_restart(); live_set_mode(LIVE_TEXT); }
void receive(const uint8_t *bytes, int count) { while (count-- > 0) session_feed(*bytes++); }
"""


class Hardware(ctypes.Structure):
    """`host_board` in host_board.c."""

    _fields_ = (
        *(
            (name, ctypes.c_uint32)
            for name in (
                "flash_size", "operations", "cut_at", "tear", "failing_at", "second_writes",
                "scan_losses", "sent",
            )
        ),
        ("erases", ctypes.c_uint32 * 32),
        ("flash", ctypes.c_uint8 * 65536),
        ("phrases", ctypes.c_uint8 * 8192),
        ("line", ctypes.c_uint8 * 4096),
    )  # fmt: skip

    @classmethod
    def of(cls, library, flash_size=65536):
        hardware = cls.in_dll(library, "host_board")
        hardware.flash_size = flash_size
        ctypes.memset(hardware.flash, 0xFF, len(hardware.flash))
        return hardware

    def restore(self, saved):
        """Take another's flash, with the power back on."""
        ctypes.memmove(ctypes.byref(self), bytes(saved), ctypes.sizeof(self))
        self.cut_at = self.failing_at = self.sent = 0


def sources(*folders):
    """Folders of the firmware without its main loop, on the host's board."""
    firmware = resources.files("gesturec.firmware")
    names = [f"{name}/{file.name}" for name in folders for file in (firmware / name).iterdir()]
    files = firmware_files("board.h", *sorted(set(names) - {"app/main.c"}))
    return files | {"host_board.c": Path(__file__).with_name("host_board.c").read_text()}


@cache
def application(model):
    generated = generate_c(model, Deployment.of(board="mps2-an386")).files
    return generated | sources("app", "store") | {"driver.c": _DRIVER}


class Port(serial.SerialBase):
    """A port whose far end is `answer(sent) -> received`."""

    def __init__(self, answer=lambda sent: b""):
        super().__init__()
        self.name, self.answer, self.waiting = "TEST", answer, bytearray()

    @property
    def in_waiting(self):
        return len(self.waiting)

    def write(self, sent):
        self.waiting += self.answer(bytes(sent))

    def read(self, size=1):
        if not self.waiting:
            time.sleep(self.timeout)
        received = bytes(self.waiting[:size])
        del self.waiting[:size]
        return received


class HostBoard(Port):
    """The application on this machine. `edit(files)` may change its sources first."""

    def __init__(self, model, flash_size=65536, edit=dict):
        super().__init__(self.exchange)
        self._files, self._flash_size, self.hardware = edit(application(model)), flash_size, None
        self.reset()

    def reset(self):
        self._library, before = host_library(self._files), self.hardware
        self.hardware = Hardware.of(self._library, self._flash_size)
        if before is not None:
            self.hardware.restore(before)
        self._library.boot()

    def exchange(self, sent):
        self._library.receive(sent, len(sent))
        received = self._transmitted()
        if 0 < self.hardware.cut_at <= self.hardware.operations:
            self.reset()
        return received

    def play(self, scans):
        for scan in np.ascontiguousarray(scans, np.uint16):
            self._library.host_board_offer_scan(pointer(scan))
            self._library.live_poll()
            self.waiting += self._transmitted()

    def _transmitted(self):
        count, self.hardware.sent = self.hardware.sent, 0
        return ctypes.string_at(self.hardware.line, count)


class NoisyLine(serial.SerialBase):
    """Drops, flips or inserts a share of the bytes each way, and calls `reset` now and then."""

    def __init__(self, port, share, seed=0, reset=None, writes_between_resets=1000):
        self._inner, self.share, self._rng = port, share, np.random.default_rng(seed)
        self._reset, self._reset_chance = reset, 1 / writes_between_resets
        self.faults = self.resets = 0
        super().__init__()
        self.name, self.chip = "NOISY", getattr(port, "chip", None)

    @property
    def in_waiting(self):
        return self._inner.in_waiting

    def write(self, sent):
        sent = self._spoil(sent)
        if self._reset and self._rng.random() < self._reset_chance:
            cut = self._rng.integers(len(sent))
            self._inner.write(sent[:cut])
            self._reset()
            self.resets += 1
            sent = sent[cut:]
        self._inner.write(sent)

    def read(self, size=1):
        self._inner.timeout = self.timeout
        return self._spoil(self._inner.read(size))

    def _spoil(self, clean):
        spoilt = bytearray(clean)
        for at in np.flatnonzero(self._rng.random(len(clean)) < self.share)[::-1]:
            flipped, extra = clean[at] ^ 1 << self._rng.integers(8), self._rng.integers(256)
            spoilt[at : at + 1] = ([], [flipped], [extra, clean[at]])[self._rng.integers(3)]
            self.faults += 1
        return bytes(spoilt)
