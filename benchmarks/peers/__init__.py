"""One model built as `fused`, as CMSIS-NN and as plain C, each checked against the simulator."""

from dataclasses import dataclass, replace

from gesturec.codegen import generate_c
from gesturec.limits import Limits
from gesturec.target.bare import BareProgram
from gesturec.target.profiling import Measurement, measure
from peers.plain import generate_plain_c

# zig's -O3 is its -O2. gcc's -Ofast differs from -O3 only for floating point, and its
# -funroll-loops slows CMSIS-NN down.
PEER_BUILDS = (("gcc", "-O3"), ("gcc", "-O2"), ("zig", "-O2"))
_PEER_INPUTS = 2  # the peers' time hardly depends on the input


@dataclass(frozen=True)
class Peer:
    """One peer's builds, by compiler and flags. Each figure is that of the best build for it."""

    builds: dict[str, Measurement]

    @property
    def fastest(self):
        return min(self.builds, key=lambda name: self.builds[name].cycles_mean)

    @property
    def cycles(self):
        return self.builds[self.fastest].cycles_mean

    @property
    def cycles_with_flash(self):
        return min(build.cycles_mean_with_flash for build in self.builds.values())

    @property
    def flash_bytes(self):
        return self.builds[self.fastest].flash_bytes

    @property
    def ram_bytes(self):
        return self.builds[self.fastest].ram_bytes


@dataclass(frozen=True)
class Comparison:
    """`fused` is keyed by compiler, and built just as the product builds it."""

    fused: dict[str, Measurement]
    cmsis_nn: Peer
    plain: Peer

    @property
    def peer_cycles(self):
        return min(self.cmsis_nn.cycles, self.plain.cycles)

    @property
    def peer_cycles_with_flash(self):
        return min(self.cmsis_nn.cycles_with_flash, self.plain.cycles_with_flash)


def compare(model, inputs, deployment, quick=False):
    """Measure all three on int8 `inputs`. `quick` keeps to gcc, and to -O3 for the peers."""
    builds = PEER_BUILDS[:1] if quick else PEER_BUILDS
    compilers = dict.fromkeys(cc for cc, _ in builds)
    fused = {cc: measure_fused(model, inputs, replace(deployment, cc=cc)) for cc in compilers}
    plain = _measure_peer(model, inputs, deployment, builds, generate_plain_c)
    return Comparison(fused, measure_cmsis_nn(model, inputs, deployment, builds), plain)


def measure_fused(model, inputs, deployment):
    return measure(model, BareProgram(model, generate_c(model, deployment), deployment), inputs)


def measure_cmsis_nn(model, inputs, deployment, builds=PEER_BUILDS):
    return _measure_peer(model, inputs, replace(deployment, backend="cmsis-nn"), builds, generate_c)


def unbounded(deployment):
    """No limit holds a peer back, not even the board's."""
    board = replace(deployment.board, model_flash_bytes=2**27, model_ram_bytes=2**27)
    return replace(deployment, board=board, limits=Limits())


def _measure_peer(model, inputs, deployment, builds, generate):
    model, measured = replace(model, limits=Limits()), {}
    for cc, flags in builds:
        chosen = replace(unbounded(deployment), cc=cc)
        options = {"flags": flags.split(), "library_flags": flags.split()}
        bare = BareProgram(model, generate(model, chosen), chosen, **options)
        measured[f"{cc} {flags}"] = measure(model, bare, inputs[:_PEER_INPUTS], hard_cases=False)
    return Peer(measured)
