"""The default back end: kernels generated for the model's shapes. One module is one method."""

from collections.abc import Callable, Iterable

from gesturec.codegen.fused import columns, dense, elementwise, loops, pooling, tables, tiles
from gesturec.codegen.fused.dead_channels import with_ordinary_numbers
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Kernel
from gesturec.codegen.program import Library
from gesturec.deployment import Deployment
from gesturec.model import Network, Weighted

METHODS: tuple[Callable[[Site], Iterable[Kernel]], ...] = (
    tables.kernels,
    columns.kernels,
    dense.kernels,
    tiles.kernels,
    loops.kernels,
    pooling.kernels,
    elementwise.kernels,
)


def kernels(network: Network, index: int, deployment: Deployment) -> list[Kernel]:
    site = Site(network, index, deployment.board)
    if isinstance(site.layer, Weighted):
        site.layer = with_ordinary_numbers(site.layer, site.source)
    return [kernel for method in METHODS for kernel in method(site)]


def library(deployment: Deployment) -> Library:
    return Library()
