"""Memory-mapped registers. An access to one that is not modelled stops the emulator."""

from collections.abc import Callable

from gesturec.errors import CheckFailed


class Fault(CheckFailed):
    """The firmware did something that fails, or may fail, on the chip."""


class Register:
    """Without `read` it reads `value`. `write` runs after `value` has taken what was written."""

    __slots__ = ("device", "read", "value", "width", "write")

    def __init__(
        self,
        device: "Device",
        value: int,
        width: int,
        read: Callable[[], int] | None,
        write: Callable[[int], None] | None,
    ) -> None:
        self.device, self.value, self.width = device, value, width
        self.read, self.write = read, write

    def field(self, low: int, bits: int = 1) -> int:
        return self.value >> low & (1 << bits) - 1


class Bus:
    def __init__(self) -> None:
        self.registers: dict[int, Register] = {}

    def read(self, address: int, size: int) -> int:
        register = self.registers.get(address)
        if register is None or register.width != size or not register.device.gate_open:
            self._refuse_unless_bytes(address, size, "read")
            return sum(self.read(address + n, 1) << 8 * n for n in range(size))
        return register.read() if register.read else register.value

    def write(self, address: int, size: int, value: int) -> None:
        register = self.registers.get(address)
        if register is None or register.width != size or not register.device.gate_open:
            self._refuse_unless_bytes(address, size, "write")
            for n in range(size):
                self.write(address + n, 1, value >> 8 * n & 0xFF)
            return
        register.value = value
        if register.write:
            register.write(value)

    def _refuse_unless_bytes(self, address: int, size: int, access: str) -> None:
        register = self.registers.get(address)
        if register is None:
            raise Fault(f"{access} of {address:#x}, where the emulator models no register")
        name = register.device.name
        if not register.device.gate_open:
            raise Fault(f"{name} is used with its clock gate shut: set CGC in its PCC register")
        if register.width != 1:
            raise Fault(f"{size}-byte {access} of {name}'s 32-bit register at {address:#x}")


class Device:
    def __init__(self, bus: Bus, name: str, base: int) -> None:
        self.name, self.gate_open = name, True
        self._bus, self._base = bus, base

    def add(
        self,
        offset: int,
        reset: int = 0,
        *,
        read: Callable[[], int] | None = None,
        write: Callable[[int], None] | None = None,
        width: int = 4,
    ) -> Register:
        register = Register(self, reset, width, read, write)
        self._bus.registers[self._base + offset] = register
        return register
