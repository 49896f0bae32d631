"""From a 32-bit sum to an int8 output, in C."""

import numpy as np

from gesturec.codegen.fused.site import Site
from gesturec.codegen.text import plus
from gesturec.model import Multiplier, Shift, Weighted


class Finish:
    """The expression that rescales and clamps, and the tables that it and the sum start from."""

    def __init__(self, site: Site) -> None:
        assert isinstance(site.layer, Weighted)
        self._site, self._layer = site, site.layer
        rescale = self._layer.rescale
        self._per_channel = isinstance(rescale, Multiplier) and len(rescale.mantissas) > 1
        self.table_bytes = self._layer.channels * (9 if self._per_channel else 4)
        if isinstance(rescale, Shift):
            self.cycles, self.code_bytes = (2, 8) if site.dsp else (7, 16)
        else:
            self.cycles, self.code_bytes = (16, 90) if site.dsp else (96, 200)
            self.cycles += (9 if site.dsp else 13) * self._per_channel

    def tables(self) -> dict[str, np.ndarray]:
        """`bias` includes the constant that makes a shift round."""
        rescale, bias = self._layer.rescale, self._layer.bias
        if isinstance(rescale, Shift):
            return {"bias": bias + np.int32((1 << max(rescale.bits, 0)) >> 1)}
        assert rescale
        factors = {"mantissas": rescale.mantissas, "exponents": rescale.exponents}
        return {"bias": bias} | (factors if self._per_channel else {})

    def expression(self, symbol: str, total: str = "sum", channel: str = "c") -> str:
        rescale = self._layer.rescale
        assert rescale
        if isinstance(rescale, Shift):
            scaled = shifted(total, rescale.bits)
        elif self._per_channel:
            factor = f"{symbol}_mantissas[{channel}], {symbol}_exponents[{channel}]"
            scaled = f"gk_round_{rescale.rounding}({total}, {factor})"
        else:
            factor = f"{rescale.mantissas[0]}, {rescale.exponents[0]}"
            scaled = f"gk_round_{rescale.rounding}({total}, {factor})"
        low, high = self._site.clamp
        return f"gk_clamp({plus(scaled, self._site.output.zero_point)}, {low}, {high})"


def shifted(total: str, bits: int) -> str:
    if bits == 0:
        return total
    return f"gk_shift({total}, {bits})" if bits > 0 else f"({total} * {1 << -bits})"
