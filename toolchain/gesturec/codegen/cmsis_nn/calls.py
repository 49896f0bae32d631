"""The library calls that can run a layer, and the loop counts from which their time follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from gesturec.codegen.fused.site import Site
from gesturec.model import Add, AveragePool, Conv, Dense, MaxPool, Windowed

CONVOLVE = "arm_convolve_wrapper_s8"
DEPTHWISE = "arm_depthwise_conv_wrapper_s8"
DEPTHWISE_ANY_PADDING = "arm_depthwise_conv_s8_opt"
FULLY_CONNECTED = "arm_fully_connected_s8"
MAX_POOL = "arm_max_pool_s8"
AVERAGE_POOL = "arm_avgpool_s8"
ADD = "arm_elementwise_add_s8"
FUNCTIONS = (
    CONVOLVE,
    DEPTHWISE,
    DEPTHWISE_ANY_PADDING,
    FULLY_CONNECTED,
    MAX_POOL,
    AVERAGE_POOL,
    ADD,
)

_LARGEST_SIDE = 2**15 - 1  # the library holds some sizes and positions in 16 bits


@dataclass(frozen=True)
class Call:
    """`path` names the code that `function` will choose, and `counts` its loops' iterations.

    It reads the layer's constants `passes` times.
    """

    function: str
    path: str
    counts: Sequence[float]
    passes: float = 1
    scratch_bytes: int = 0


def calls_for(site: Site, per_channel: bool) -> Iterator[Call]:
    """`per_channel` says that the channels differ in their factors."""
    layer = site.layer
    if isinstance(layer, Add):
        yield Call(ADD, "add", (1, *divmod(site.output_size, 4)))
    elif isinstance(layer, Dense):
        yield _fully_connected(site, per_channel)
    elif not isinstance(layer, Windowed) or max(*site.shape, *site.result) > _LARGEST_SIDE:
        return
    elif isinstance(layer, MaxPool | AveragePool):
        yield _pool(site, layer)
    elif not isinstance(layer, Conv):
        yield _depthwise(site, layer)
    else:
        if layer.weights.size // layer.channels <= _LARGEST_SIDE:
            yield _convolution(site, layer)
        if site.shape[2] == 1:
            yield _depthwise(site, layer)
        if layer.window == site.shape[:2] and not any(layer.padding):
            yield _fully_connected(site, per_channel)


def _fully_connected(site: Site, per_channel: bool) -> Call:
    # Version 5 takes one factor a call, and a call for each channel beats a 1x1 convolution.
    rows = (0, site.output_size) if per_channel else divmod(site.output_size, 2)
    words, rest = divmod(site.input_size, 4)
    # Rows of weights that are not whole words long make most loads unaligned.
    unaligned = _nested([site.output_size * words], (rest % 2, rest == 2))
    counts = (1, *_nested(rows, (1, words, rest)), *unaligned)
    return Call(FULLY_CONNECTED, "dense by channel" if per_channel else "dense", counts)


def _convolution(site: Site, layer: Conv) -> Call:
    rows, columns, channels = site.result
    pixels, depth = rows * columns, layer.weights.size // layer.channels
    if layer.window == (1, 1):
        runs, length = (1, pixels) if layer.stride == (1, 1) else (rows, columns)
        unrolled = (1, depth // 16, depth % 16 // 4, depth % 4)
        counts = (1, *_nested([runs], divmod(channels, 2), (1, *divmod(length, 2)), unrolled))
        return Call(CONVOLVE, "1x1", counts, runs)
    inside = _inside(site, layer)[1]
    outside = pixels * layer.window[0] * layer.window[1] - inside
    inner = (1, *divmod(depth, 4))
    counts = (
        1,
        *_nested([pixels], inner),
        *_nested((inside, outside), _copying(site.shape[2])),
        *_nested([pixels // 2], divmod(channels, 2), inner),
        *_nested([pixels % 2 * channels], inner),
    )
    return Call(CONVOLVE, "im2col", counts, (pixels + 1) // 2, 4 * (-(-depth // 4) * 4))


def _depthwise(site: Site, layer: Windowed) -> Call:
    channels, taps = site.result[2], layer.window[0] * layer.window[1]
    pixels, multiple = site.output_size // channels, channels // site.shape[2]
    window_rows, inside = _inside(site, layer)
    loops = (pixels, window_rows, inside)
    top, _, left, right = layer.padding
    fast = multiple == 1 and layer.window == (3, 3) and max(top, left) <= 1
    # The 3x3 kernel takes for granted that the window's middle column is inside the image.
    if fast and right <= 1:
        path, counts = "depthwise 3x3", (1, pixels, *_nested(divmod(channels, 4), loops))
        return Call(DEPTHWISE, path, counts, pixels)
    function = DEPTHWISE_ANY_PADDING if fast else DEPTHWISE
    if multiple == 1 and site.dsp:
        widening = _nested((inside, pixels * taps - inside), (1, *divmod(channels, 4)))
        products = _nested([pixels], divmod(channels, 4), (1, *divmod(taps, 2)))
        counts = (1, pixels, *widening, *products)
        return Call(function, "depthwise im2col", counts, pixels, 2 * channels * taps)
    path = "depthwise" if multiple % 4 else "depthwise by fours"
    # zig unrolls the loop along a window's row four times.
    unrolled = sum(_spans(site, layer, 0)) * sum(span // 4 for span in _spans(site, layer, 1))
    counts = (1, pixels, pixels * site.shape[2], *_nested([channels], (*loops, unrolled)))
    return Call(function, path, counts, pixels)


def _pool(site: Site, layer: Windowed) -> Call:
    channels = site.shape[2]
    pixels = site.output_size // channels
    window_rows, inside = _inside(site, layer)
    if isinstance(layer, AveragePool):
        counts = (1, *_nested((pixels, window_rows, inside), (1, channels)))
        return Call(AVERAGE_POOL, "average", counts, scratch_bytes=4 * channels * site.dsp)
    comparing = _nested([inside - pixels], (1, *divmod(channels, 4)))
    copying = _nested([pixels], _copying(channels))
    return Call(MAX_POOL, "maximum", (1, window_rows, site.output_size, *comparing, *copying))


def _inside(site: Site, layer: Windowed) -> tuple[int, int]:
    """Over all outputs, the window rows and the taps that lie inside the image."""
    down, across = (sum(_spans(site, layer, axis)) for axis in (0, 1))
    return down * site.result[1], down * across


def _spans(site: Site, layer: Windowed, axis: int) -> list[int]:
    """How much of each window along an axis lies inside the image."""
    starts = (n * layer.stride[axis] - layer.padding[2 * axis] for n in range(site.result[axis]))
    return [min(start + layer.window[axis], site.shape[axis]) - max(start, 0) for start in starts]


def _copying(size: int) -> tuple[int, ...]:
    """A memcpy's time turns on its length, and on whether its ends are aligned."""
    unaligned = size % 4 != 0
    return 1, min(size, 4), min(size, 8), min(size, 16), size, unaligned, unaligned * size


def _nested(*loops: Sequence[float]) -> list[float]:
    counts: list[float] = [1]
    for loop in loops:
        counts = [outer * inner for outer, inner in product(counts, loop)]
    return counts
