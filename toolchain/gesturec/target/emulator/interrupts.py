"""Which exception runs next: the NVIC, and the priorities of the core's own exceptions."""

from collections.abc import Callable
from functools import partial

from gesturec.target.emulator.bus import Bus, Device
from gesturec.target.emulator.timeline import Timeline

HARD_FAULT, SYSTICK, FIRST_IRQ = 3, 15, 16

_IRQ_WORDS = 4
_THREAD_PRIORITY = 256


class Interrupts(Device):
    """Exceptions go by their vector's index. `ready` is the one that would run if unmasked."""

    def __init__(self, bus: Bus, timeline: Timeline, priority_bits: int) -> None:
        super().__init__(bus, "NVIC", 0xE000_E000)
        self.ready: int | None = None
        self.active: list[int] = []
        self.pending: set[int] = set()
        self._timeline = timeline
        self._enabled = {HARD_FAULT, SYSTICK}
        self._asserted: set[int] = set()
        self._priority_mask = 0xFF00 >> priority_bits & 0xFF
        self._priorities = {HARD_FAULT: -1}
        for word in range(_IRQ_WORDS):
            for offset, members in ((0x100, self._enabled), (0x200, self.pending)):
                read = partial(self._bits, members, word)
                for at, change in ((offset, members.add), (offset + 0x80, members.discard)):
                    self.add(at + 4 * word, read=read, write=partial(self._change, change, word))
        offsets = {FIRST_IRQ + irq: 0x400 + irq for irq in range(32 * _IRQ_WORDS)}
        for exception, offset in (offsets | {n: 0xD14 + n for n in range(4, 16)}).items():
            self.add(offset, write=partial(self._set_priority, exception), width=1)

    def set_line(self, irq: int, asserted: bool) -> None:
        exception = FIRST_IRQ + irq
        if not asserted:
            self._asserted.discard(exception)
        elif exception not in self._asserted:
            self._asserted.add(exception)
            if exception not in self.active:
                self.request(exception)

    def request(self, exception: int) -> None:
        self.pending.add(exception)
        self._choose()

    def enter(self, exception: int) -> None:
        self.pending.discard(exception)
        self.active.append(exception)
        self._choose()

    def leave(self) -> None:
        exception = self.active.pop()
        if exception in self._asserted:
            self.pending.add(exception)
        self._choose()

    def priority(self, exception: int) -> int:
        return self._priorities.get(exception, 0)

    def _choose(self) -> None:
        self.ready = None
        if waiting := self.pending & self._enabled:
            first = min(sorted(waiting), key=self.priority)
            running = self.priority(self.active[-1]) if self.active else _THREAD_PRIORITY
            if self.priority(first) < running:
                self.ready = first
                self._timeline.attention = 0

    def _set_priority(self, exception: int, priority: int) -> None:
        self._priorities[exception] = priority & self._priority_mask
        self._choose()

    def _bits(self, members: set[int], word: int) -> int:
        return sum(1 << bit for bit in range(32) if FIRST_IRQ + 32 * word + bit in members)

    def _change(self, change: Callable[[int], None], word: int, bits: int) -> None:
        for bit in range(32):
            if bits >> bit & 1:
                change(FIRST_IRQ + 32 * word + bit)
        self._choose()
