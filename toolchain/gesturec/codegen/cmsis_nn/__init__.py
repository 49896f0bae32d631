"""The back end that calls Arm's CMSIS-NN. What the library cannot do runs as plain C."""

from functools import partial

from gesturec.codegen.cmsis_nn.calls import ADD, FULLY_CONNECTED, FUNCTIONS, MAX_POOL, calls_for
from gesturec.codegen.cmsis_nn.prices import price
from gesturec.codegen.cmsis_nn.rounding import factors as library_factors
from gesturec.codegen.cmsis_nn.sources import find_library, sources_for
from gesturec.codegen.cmsis_nn.writing import tables, write
from gesturec.codegen.fused import elementwise, loops, pooling
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Kernel
from gesturec.codegen.program import Library
from gesturec.deployment import Deployment
from gesturec.model import Network, Weighted

_CALL_BYTES = {False: 110, True: 170}  # of code and parameters, without weights and with them
_TRAP = "GESTUREC_ASSERT(holds)=((holds) ? (void)0 : __builtin_trap())"


def kernels(network: Network, index: int, deployment: Deployment) -> list[Kernel]:
    site = Site(network, index, deployment.board)
    plain = (elementwise.kernels, loops.kernels, pooling.kernels)
    # The code may not depend on what is installed, so an open choice is priced as the default.
    offered = _library_kernels(site, deployment.cc or "gcc")
    return offered or [kernel for method in plain for kernel in method(site)]


def library(deployment: Deployment) -> Library:
    folder = find_library(deployment.cmsis_nn)
    # The tests cover the extra's version. With any other, our builds check the scratch sizes.
    defines = (_TRAP,) if deployment.cmsis_nn else ()
    queries = [f"{name}_get_buffer_size" for name in FUNCTIONS if name not in (ADD, MAX_POOL)]
    sources = sources_for(folder, [*FUNCTIONS, *queries])
    return Library(('"arm_nnfunctions.h"',), sources, (folder / "Include",), defines)


def _library_kernels(site: Site, compiler: str) -> list[Kernel]:
    factors = library_factors(site.layer, site.source) if isinstance(site.layer, Weighted) else []
    if factors is None:
        return []
    offered = []
    for call in calls_for(site, per_channel=len(factors) > 1):
        if call.function != FULLY_CONNECTED and len({factor.offset for factor in factors}) > 1:
            continue
        constant_bytes = sum(table.nbytes for table in tables(site, call, factors).values())
        cost = price(site, call, constant_bytes, compiler)
        kernel = Kernel(
            f"{call.function}: {call.path}",
            partial(write, site, call, factors),
            cost.cycles,
            cost.stalls,
            constant_bytes + _CALL_BYTES[bool(factors)],
            call.scratch_bytes,
            cost.stack_bytes,
            shared_flash=cost.library_bytes,
        )
        offered.append(kernel)
    return offered
