"""Plain loops for any weighted layer: slow, but the least flash, and no scratch."""

from collections.abc import Iterator

from gesturec.codegen.fused.rescale import Finish
from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.windows import taps_inside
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
    macs, rows, padded = layer.weights.size, 0, 0
    if isinstance(layer, Windowed):
        down, across = site.axes
        macs = macs // (down.taps * across.taps) * taps_inside(down) * taps_inside(across)
        rows, padded = taps_inside(down) * across.outputs, down.padded + across.padded
    cycles = 8 + macs * ((7.6 if site.dsp else 10.4) + bool(site.source.zero_point))
    cycles += 5 * padded * pixels + 2 * rows * layer.channels * (not site.dsp)
    cycles += site.output_size * (4 + 14 * padded + finish.cycles)
    flash = layer.weights.size + finish.table_bytes + finish.code_bytes + (260 if rows else 80)
    stalls = site.stalls(fetched_in_passes(site.board, flash, pixels), 4, 0.2 * cycles)
    stack = (64 if rows else 32) + 48 * (not site.dsp)
    yield Kernel("plain loops", write, cycles, stalls, flash, stack_bytes=stack)
