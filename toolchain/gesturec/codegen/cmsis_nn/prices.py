"""What library calls cost, as `benchmarks/cmsis_nn_prices.py` fits it to real builds."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources
from operator import mul

from gesturec.board import Board
from gesturec.codegen.cmsis_nn.calls import Call
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import fetched_in_passes, has_dsp

PRICES_FILE = "prices.json"
_INNER_LOOP_BYTES = 900  # of code, which shares the cache with the constants


@dataclass(frozen=True)
class Price:
    cycles: float
    stalls: float
    stack_bytes: int
    library_bytes: dict[str, int]


def build_name(board: Board, compiler: str) -> str:
    return f"{compiler} {'with' if has_dsp(board) else 'without'} DSP"


def stall_counts(site: Site, call: Call, constant_bytes: int, cycles: float) -> list[float]:
    """Stalls are a weighted sum of these: code fetched for this call and for the first of its kind,
    the first pass over the constants, what the cache loses, and all code if there is no cache."""
    timing, hot = site.board.flash_timing, constant_bytes + _INNER_LOOP_BYTES
    first = all(layer.kind != site.layer.kind for layer in site.network.layers[: site.index])
    lost = fetched_in_passes(site.board, hot, call.passes) - hot
    uncached = cycles if timing and not timing.cache_bytes else 0
    fetched = _INNER_LOOP_BYTES, _INNER_LOOP_BYTES * first, constant_bytes, lost, uncached
    # The library reads several rows at once, which leaves the prefetch buffer little to do.
    stall_a_byte = timing.miss_cycles(sequential=False) / timing.cache_line_bytes if timing else 0
    return [size * stall_a_byte for size in fetched]


def price(site: Site, call: Call, constant_bytes: int, compiler: str) -> Price:
    build = _builds()[build_name(site.board, compiler)]
    path = build["paths"][call.path]
    cycles = sum(map(mul, path["cycles"], call.counts))
    stalls = sum(map(mul, path["stalls"], stall_counts(site, call, constant_bytes, cycles)))
    return Price(cycles, stalls, path["stack_bytes"], build["library_bytes"][call.function])


@cache
def _builds() -> dict:
    return json.loads((resources.files(__package__) / PRICES_FILE).read_bytes())
