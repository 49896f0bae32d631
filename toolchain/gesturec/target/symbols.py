"""The names in an ELF file."""

import io
from bisect import bisect_right
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile


class Function(NamedTuple):
    address: int
    size: int
    name: str


class Symbols:
    def __init__(self, elf: bytes) -> None:
        table: Any = ELFFile(io.BytesIO(elf)).get_section_by_name(".symtab")
        symbols = list(table.iter_symbols()) if table else []
        self._values: dict[str, int] = {symbol.name: symbol["st_value"] for symbol in symbols}
        self.functions = sorted(
            Function(symbol["st_value"] & ~1, symbol["st_size"], symbol.name)
            for symbol in symbols
            if symbol["st_info"]["type"] == "STT_FUNC"
        )

    def find(self, name: str) -> int | None:
        """A symbol's value; that of a function has its Thumb bit set."""
        return self._values.get(name)

    def function_at(self, address: int) -> str:
        """The name in the source, without the suffix that a compiler gives to its variants."""
        index = bisect_right(self.functions, address, key=lambda function: function.address)
        return self.functions[index - 1].name.partition(".")[0] if index else "unnamed code"
