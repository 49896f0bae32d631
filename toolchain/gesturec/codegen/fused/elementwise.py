"""The layers without a window or weights: add, normalize, transpose and a final copy."""

from collections.abc import Iterator

from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.text import render_code

# Cycles for the call, for a value with the DSP extension and without it, and bytes of code.
_PRICES = {
    "add": (25, 43, 190, 180),
    "normalize": (200, 17, 45, 130),
    "transpose": (40, 9, 12, 90),
    "reshape": (8, 7, 9, 24),
}


def kernels(site: Site) -> Iterator[Kernel]:
    layer = site.layer
    if layer.kind not in _PRICES:
        return

    def write(symbol: str) -> Code:
        low, high = site.clamp
        return render_code(
            "elementwise.c.j2",
            symbol,
            layer=layer,
            shape=site.shape,
            result=site.result,
            size=site.output_size,
            zero_points=[site.network.quantizations[n].zero_point for n in layer.inputs],
            low=low,
            high=high,
        )

    call, with_dsp, without_dsp, flash = _PRICES[layer.kind]
    cycles = call + site.output_size * (with_dsp if site.dsp else without_dsp)
    in_place = layer.kind != "transpose"
    stalls = site.stalls(flash, 2, 0.08 * cycles)
    stack = 112 if layer.kind == "normalize" and not site.dsp else 48
    yield Kernel(
        "value by value", write, cycles, stalls, flash, stack_bytes=stack, in_place=in_place
    )
