"""Sums of weights alone, as a binary input gives: they fit 16 bits, so a word holds two.

Four channels take two words: 0 and 2 in the even one, 1 and 3 in the odd one. Each sum is stored
plus 2^15, which keeps it positive, so that whole words can be added without a borrow.
"""

import numpy as np

from gesturec.codegen.fused.rescale import Finish
from gesturec.codegen.fused.site import Site
from gesturec.codegen.memory import aligned
from gesturec.codegen.text import plus
from gesturec.model import Shift, Weighted

_MIDDLE = 2**15

# Sets the flags by which `narrow` merges its two words; additions of whole words leave them.
SELECT_EVEN_BYTES = ("mov r0, #0x00FF00FF", "uadd8 r0, r0, r0")


class Halves:
    """If `packed`, the bias is in the sums, and four become outputs at once."""

    def __init__(self, site: Site) -> None:
        layer = site.layer
        assert isinstance(layer, Weighted)
        self._layer, self._finish = layer, Finish(site)
        gain = layer.weights.size // layer.channels * 128
        if gain >= _MIDDLE * 3 // 4:
            weights = layer.weights.reshape(layer.channels, -1).astype(np.int64)
            gain = int(max(weights.clip(min=0).sum(1).max(), -weights.clip(max=0).sum(1).min()))
        self.fits = gain < _MIDDLE
        self.bits = layer.rescale.bits if isinstance(layer.rescale, Shift) else -1
        self.packed = (
            0 <= self.bits <= 8
            and (site.output.zero_point, *site.clamp) == (0, 0, 127)
            and gain + int(np.abs(layer.bias, dtype=np.int64).max()) + 2**self.bits < _MIDDLE
        )
        if self.packed:
            self.cycles, self.code_bytes, self.table_bytes = (
                (22, 70, 0) if site.dsp else (44, 90, 0)
            )
        else:
            self.cycles = 4 * (5 + self._finish.cycles)
            self.code_bytes = 4 * (12 + self._finish.code_bytes)
            self.table_bytes = self._finish.table_bytes

    def tables(self) -> dict[str, np.ndarray]:
        return {} if self.packed else self._finish.tables()

    def starts(self) -> np.ndarray:
        """What each channel's sum starts from."""
        bias = self._finish.tables()["bias"].astype(np.int64)
        return _MIDDLE + bias * self.packed

    def statements(self, symbol: str, even: str, odd: str, target: str, count: int) -> str:
        """C that stores `count` outputs of two words of sums, from `target[4 * word]` on."""
        words = {"even": even, "odd": odd} if self.packed or count > 1 else {"even": even}
        lines = [*(f"const uint32_t {name} = {word};" for name, word in words.items()), ""]
        if self.packed:
            lines.append(store_word(target, f"gk_narrow4(even, odd, {self.bits}u)", count))
        for n in range(0 if self.packed else count):
            own = plus("(4 * word)", n)
            total = f"(gk_half({'odd' if n % 2 else 'even'}, {n // 2}u) + {symbol}_bias[{own}])"
            lines.append(f"{target}[{own}] = {self._finish.expression(symbol, total, own)};")
        return "\n".join(lines)


def store_word(target: str, word: str, count: int) -> str:
    if count == 4:
        return f"gk_store4(&{target}[4 * word], {word});"
    return f"gk_store_some(&{target}[4 * word], {word}, {count});"


def narrow(even: str, odd: str, to_signed: str, bits: int) -> list[str]:
    """Assembly that leaves four outputs in `even`. A word xor `to_signed` is its sums."""
    lines = [f"eor {word}, {word}, {to_signed}" for word in (even, odd)]
    lines += [f"usat16 {word}, #{7 + bits}, {word}" for word in (even, odd)]
    lines += [f"lsr {even}, {even}, #{bits}"] if bits else []
    lines += [f"lsl {odd}, {odd}, #{8 - bits}"] if bits < 8 else []
    return [*lines, f"sel {even}, {even}, {odd}"]


def store(word: str, base: str, offset: int, count: int) -> list[str]:
    """Assembly that stores a register's low `count` bytes, or all four."""
    first = f"str{('b', 'h', 'h', '')[min(count, 4) - 1]} {word}, [{base}, #{offset}]"
    third = [f"lsr {word}, {word}, #16", f"strb {word}, [{base}, #{offset + 2}]"]
    return [first, *third] if count == 3 else [first]


def whole_words(values: np.ndarray, multiple: int = 4) -> np.ndarray:
    """The last axis, padded with zeros."""
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % multiple)])


def pack_halves(sums: np.ndarray) -> np.ndarray:
    """Even and odd words for each four sums on the last axis. Such words add as their sums do."""
    fours = whole_words(sums.astype(np.int64)).reshape(*sums.shape[:-1], -1, 2, 2)
    words = fours[..., 0, :] + (fours[..., 1, :] << 16)
    return words.reshape(*sums.shape[:-1], aligned(sums.shape[-1]) // 2).astype(np.uint32)


def pack_bytes(values: np.ndarray) -> np.ndarray:
    """A word for each four int8 values on the last axis, the first in the low byte."""
    return np.ascontiguousarray(whole_words(values.astype(np.int8))).view("<u4")
