"""What every UART model shares: the pace of the line, and the check of its baud rate."""

from abc import ABC, abstractmethod

from gesturec.target.emulator.bus import Device, Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.outside import Outside
from gesturec.target.emulator.timeline import NEVER

_BITS_A_BYTE = 10
_BAUD_TOLERANCE = 0.02
_BYTES_A_WAKING = 64


class Uart(Device, ABC):
    def __init__(self, core: Core, outside: Outside, name: str, base: int) -> None:
        super().__init__(core.bus, name, base)
        self.core, self.timeline, self._outside = core, core.timeline, outside
        self.byte_cycles = 1
        self.line_free_at = 0
        self._arrival = core.timeline.timer(self._arrive)
        self._arrives_at = self._hurried = 0

    @abstractmethod
    def receive(self, byte: int) -> None:
        """A byte's stop bit has arrived."""

    def start_receiving(self) -> None:
        """Call when the host has put bytes on the line."""
        if self._outside.to_chip and self._arrival.due == NEVER:
            self._arrives_at = self.timeline.now
            self._expect_next()

    def transmit(self, byte: int) -> None:
        self.byte_cycles = round(self.timeline.hz * _BITS_A_BYTE / self._outside.baud)
        self.line_free_at = max(self.line_free_at, self.timeline.now) + self.byte_cycles
        self._outside.from_chip.append(byte)

    def room_at(self, queued: int) -> int:
        """When no more than `queued` bytes wait behind the one that is being shifted out."""
        return self.line_free_at - (queued + 1) * self.byte_cycles

    def hurry(self) -> None:
        """Let a handler that found nothing wait for the next byte, if the core would only sleep.

        Waking costs the emulator ten times what a byte does. No byte comes before its time.
        """
        if not self.core.just_woken or self._outside.byte_by_byte:
            self._hurried = 0
        elif self._arrival.due != NEVER and self.core.interrupts.active:
            self._hurried = (self._hurried + 1) % _BYTES_A_WAKING
            if self._hurried:
                self.timeline.wait_for(self._arrival.due)
                self.timeline.run_due()

    def check_baud(self, baud: float) -> None:
        expected = self._outside.baud
        if abs(baud / expected - 1) > _BAUD_TOLERANCE:
            raise Fault(f"wrong baud rate: {self.name} runs at {baud:.0f}, the host at {expected}")

    def _expect_next(self) -> None:
        self._arrives_at += round(self.timeline.hz * _BITS_A_BYTE / self._outside.baud)
        self._arrival.start_at(self._arrives_at)

    def _arrive(self) -> None:
        line = self._outside.to_chip
        if line:
            self.receive(line.popleft())
        if line:
            self._expect_next()
