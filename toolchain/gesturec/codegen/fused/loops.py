"""Plain loops for any weighted layer: slow, but the least flash, and no scratch."""

from collections.abc import Iterator

from gesturec.codegen.fused.rescale import Finish
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code, Kernel, fetched_in_passes
from gesturec.codegen.text import render_code
from gesturec.model import Weighted, Windowed


def kernels(site: Site) -> Iterator[Kernel]:
    layer = site.layer
    if not isinstance(layer, Weighted):
        return
    finish = Finish(site)

    def write(symbol: str) -> Code:
        return render_code(
            "loops.c.j2",
            symbol,
            layer=layer,
            shape=site.shape,
            result=site.result,
            zero_point=site.source.zero_point,
            tables={"weights": layer.weights} | finish.tables(),
            finish=finish.expression(symbol),
        )

    pixels = site.output_size // layer.channels
    rows = layer.window[0] if isinstance(layer, Windowed) else 0
    per_mac = (7.3 if site.dsp else 11) + bool(site.source.zero_point)
    cycles = pixels * layer.weights.size * per_mac
    cycles += site.output_size * (8 + 14 * rows + finish.cycles)
    flash = layer.weights.size + finish.table_bytes + finish.code_bytes + (260 if rows else 80)
    stalls = site.stalls(fetched_in_passes(site.board, flash, pixels), 4, 0.2 * cycles)
    yield Kernel("plain loops", write, cycles, stalls, flash, stack_bytes=64 if rows else 32)
