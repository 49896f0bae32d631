"""A back end of plain C loops, written as a careful person would write them for one network.

Every bound is a constant, padding is copied in once, and the input's zero point is in the bias,
and the inner loops are unrolled. The classifier and the rarer layers are the product's own.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import jinja2
import numpy as np

from gesturec.codegen import fused
from gesturec.codegen.fused.rescale import Finish
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.planner import Planner
from gesturec.codegen.program import Library
from gesturec.codegen.sources import write_program
from gesturec.codegen.text import table
from gesturec.limits import Limits
from gesturec.model import MaxPool, Weighted

_FEW_WEIGHTS = 400  # up to here, unrolling a layer until its weights are in the code pays
_TEMPLATE = jinja2.Template(
    Path(__file__).with_name("plain.c.j2").read_text(),
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def generate_plain_c(model, deployment):
    plan = Planner(model, _Backend, deployment).best(Limits())
    return write_program(model, plan, Library(), replace(deployment, backend="plain C"), "gesture")


class _Backend:
    @staticmethod
    def kernels(network, index, deployment):
        site = Site(network, index, deployment.board)
        if not isinstance(site.layer, Weighted | MaxPool):
            return [k for k in fused.kernels(network, index, deployment) if k.layer_count == 1]
        top, bottom, left, right = getattr(site.layer, "padding", (0, 0, 0, 0))
        row = (site.shape[1] + left + right) * site.shape[2]
        padded_bytes = (site.shape[0] + top + bottom) * row if top + bottom + left + right else 0
        cycles = 5 * site.layer.macs(site.shape) + 20 * site.output_size
        write = partial(_write, site, row, padded_bytes)
        return [Kernel("plain C", write, cycles, 0, site.layer.stored_bytes, padded_bytes)]


def _write(site, row, padded_bytes, symbol):
    layer, tables, finish, fill = site.layer, {}, None, -128
    if isinstance(layer, Weighted):
        rescale, fill = Finish(site), site.source.zero_point
        tables, finish = {"weights": layer.weights} | rescale.tables(), rescale.expression(symbol)
        sums = layer.weights.reshape(layer.channels, -1).sum(axis=1, dtype=np.int32)
        tables["bias"] = tables["bias"] - fill * sums
    body = _TEMPLATE.render(
        symbol=symbol,
        layer=layer,
        shape=site.shape,
        result=site.result,
        clamp=site.clamp,
        row=row,
        padded_bytes=padded_bytes,
        fill=fill,
        finish=finish,
        few_weights=0 < layer.stored_bytes <= _FEW_WEIGHTS,
    )
    return Code("\n".join(table(f"{symbol}_{name}", tables[name]) for name in tables), body)
