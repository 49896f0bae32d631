"""The C of one library call, with its constants in the library's layout."""

from collections.abc import Sequence

import numpy as np

from gesturec.codegen.cmsis_nn.calls import CONVOLVE, FULLY_CONNECTED, Call
from gesturec.codegen.cmsis_nn.rounding import Factor
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code
from gesturec.codegen.text import render_code
from gesturec.model import Weighted


def tables(site: Site, call: Call, factors: Sequence[Factor]) -> dict[str, np.ndarray]:
    layer = site.layer
    if not isinstance(layer, Weighted):
        return {}
    multipliers, shifts, biases, offsets = np.resize(
        np.array(factors, np.int32), (layer.channels, 4)
    ).T
    channels_first = call.function in (CONVOLVE, FULLY_CONNECTED)
    weights = layer.weights if channels_first else np.moveaxis(layer.weights, 0, -1)
    constants = {"weights": weights, "bias": layer.bias + biases}
    if call.function != FULLY_CONNECTED or len(factors) > 1:
        constants |= {"multipliers": multipliers, "shifts": shifts}
    if len({factor.offset for factor in factors}) > 1:
        constants["offsets"] = offsets + np.int32(site.output.zero_point)
    return constants


def write(site: Site, call: Call, factors: Sequence[Factor], symbol: str) -> Code:
    return render_code(
        "cmsis_nn.c.j2",
        symbol,
        function=call.function,
        scratch_bytes=call.scratch_bytes,
        layer=site.layer,
        shape=site.shape,
        result=site.result,
        clamp=site.clamp,
        zero_points=[site.network.quantizations[n].zero_point for n in site.layer.inputs],
        output_zero_point=site.output.zero_point,
        tables=tables(site, call, factors),
        factor=factors[0] if factors else None,
    )
