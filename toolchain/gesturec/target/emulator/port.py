"""An emulated board as a pyserial port."""

from typing import Any

from serial import PortNotOpenError, SerialBase

from gesturec.target.emulator.chip import Chip

_GLANCE_SECONDS = 0.03


class EmulatedPort(SerialBase):
    """The chip runs while the host waits for it, so `timeout` is in the chip's modelled time."""

    def __init__(self, chip: Chip, timeout: float | None) -> None:
        self.chip, self._outside = chip, chip.outside
        super().__init__(f"emulated {chip.board.name}", chip.board.baud, timeout=timeout)

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    def _reconfigure_port(self) -> None:
        self._outside.baud = self.baudrate

    @property
    def in_waiting(self) -> int:
        if not self._outside.from_chip:
            self.chip.run(_GLANCE_SECONDS, self.chip.is_idle)
        return len(self._outside.from_chip)

    def read(self, size: int = 1) -> bytes:
        self._require_open()
        waiting = self._outside.from_chip
        if len(waiting) < size:
            patience = float("inf") if self.timeout is None else self.timeout or _GLANCE_SECONDS
            self.chip.run(patience, lambda: len(waiting) >= size)
        taken = bytes(waiting[:size])
        del waiting[:size]
        return taken

    def write(self, data: Any) -> int:
        self._require_open()
        content = bytes(data)
        self._outside.to_chip.extend(content)
        return len(content)

    def flush(self) -> None:
        """Bytes leave as the chip runs, so there is nothing to wait for."""

    def reset_input_buffer(self) -> None:
        self._outside.from_chip.clear()

    def reset_output_buffer(self) -> None:
        self._outside.to_chip.clear()

    def _require_open(self) -> None:
        if not self.is_open:
            raise PortNotOpenError
