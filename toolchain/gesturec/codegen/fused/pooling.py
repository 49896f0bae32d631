"""Pooling on its own. Maxima are taken four channels at a time."""

from collections.abc import Iterator

from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.text import render_code
from gesturec.model import AveragePool, MaxPool


def kernels(site: Site) -> Iterator[Kernel]:
    layer = site.layer
    if not isinstance(layer, MaxPool | AveragePool):
        return

    def write(symbol: str) -> Code:
        low, high = site.clamp
        values = {"layer": layer, "shape": site.shape, "result": site.result}
        return render_code("pooling.c.j2", symbol, low=low, high=high, **values)

    taps = layer.window[0] * layer.window[1]
    per_tap = 2 if isinstance(layer, MaxPool) else 7
    yield Kernel("pooling", write, site.output_size * (taps * per_tap + 6), site.stalls(200), 200)
