"""What a model may cost on the chip, and the units that users write it in."""

import re
from dataclasses import dataclass, fields
from decimal import Decimal

from gesturec.errors import InputError

_BYTES = {"": 1, "b": 1, "kb": 1000, "kib": 1024, "mb": 1000**2, "mib": 1024**2}
_MILLISECONDS = {"us": "0.001", "µs": "0.001", "ms": "1", "s": "1000"}
_QUANTITY = re.compile(r"\s*(\d{1,12}\.?\d*|\.\d+)\s*([^\d\s]*)\s*")

OPTIONS = {
    "flash_bytes": "--max-flash",
    "weight_bytes": "--max-weights",
    "ram_bytes": "--max-ram",
    "latency_ms": "--max-latency",
}


@dataclass(frozen=True)
class Limits:
    """Upper bounds, named as the figures of `profile` are; None leaves one open."""

    flash_bytes: int | None = None
    weight_bytes: int | None = None
    ram_bytes: int | None = None
    latency_ms: float | None = None

    @classmethod
    def parse(
        cls,
        max_flash: int | str | None = None,
        max_weights: int | str | None = None,
        max_ram: int | str | None = None,
        max_latency: float | str | None = None,
    ) -> "Limits":
        """Numbers are bytes and milliseconds; text carries its unit, as in `16KiB` or `0.5ms`."""
        return cls(
            None if max_flash is None else _parse_bytes(max_flash, "--max-flash"),
            None if max_weights is None else _parse_bytes(max_weights, "--max-weights"),
            None if max_ram is None else _parse_bytes(max_ram, "--max-ram"),
            None if max_latency is None else _parse_milliseconds(max_latency),
        )

    def stated(self) -> dict[str, float]:
        limits = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: limit for name, limit in limits.items() if limit is not None}

    def within(self, other: "Limits") -> "Limits":
        """The tighter of the two, figure by figure."""
        mine, theirs = self.stated(), other.stated()
        tighter = {name: min(mine[name], theirs[name]) for name in mine.keys() & theirs.keys()}
        return Limits(**(mine | theirs | tighter))  # type: ignore[arg-type]

    def exceeded_by(self, cost: object) -> list[str]:
        """The names of the limits that an estimate or a profile breaks."""
        return [name for name, limit in self.stated().items() if getattr(cost, name) > limit]


def show(figure: str, value: float) -> str:
    """A figure of `Limits` with its unit."""
    return f"{value:.3g} ms" if figure == "latency_ms" else f"{value:,.0f} bytes"


def _parse_bytes(size: int | str, option: str) -> int:
    match = _QUANTITY.fullmatch(str(size))
    if not match or match[2].lower() not in _BYTES:
        raise InputError(f"{option} {size!r} is not a size: write it like 4096, 6.13kB or 16KiB")
    return int(Decimal(match[1]) * _BYTES[match[2].lower()])


def _parse_milliseconds(time: float | str) -> float:
    match = _QUANTITY.fullmatch(time if isinstance(time, str) else f"{time:f}ms")
    if not match or match[2].lower() not in _MILLISECONDS:
        raise InputError(f"--max-latency {time!r} is not a time: write it like 0.5ms or 200us")
    return float(Decimal(match[1]) * Decimal(_MILLISECONDS[match[2].lower()]))
