"""How a tile's sums start and end: the constants of each channel, and the code that uses them.

Every multiplier is brought to one form, which gives the simulator's bits for all sums in range:

    (high word of (sum << left) * mantissa, + offset, - 1 for a negative tie) >> right
"""

from collections.abc import Iterator

import numpy as np

from gesturec.codegen.fused.listing import REGISTERS, move
from gesturec.codegen.fused.rescale import shifted
from gesturec.codegen.fused.schedule import INPUTS, WEIGHTS, Tile
from gesturec.codegen.fused.site import Site
from gesturec.model import Multiplier, Shift, Weighted

OUTPUTS, CONSTANTS = INPUTS, WEIGHTS  # both pointers are free once the sums are complete
_FIELD_REGISTERS = {"mantissa": REGISTERS[0], "offset": REGISTERS[1], "right": REGISTERS[2]}
_TEMPORARY = REGISTERS[3]
_LONGEST_RIGHT_SHIFT = 22  # the offset holds the zero point, shifted left by as much


class Ending:
    """`fits` says that no intermediate can overflow, and `borrows` that 256 times a sum cannot."""

    def __init__(self, site: Site) -> None:
        layer = site.layer
        assert isinstance(layer, Weighted) and layer.rescale
        self._layer, self._clamp = layer, site.clamp
        self._source_zero, self._zero_point = site.source.zero_point, site.output.zero_point
        self._rescale = rescale = layer.rescale
        self._uniform: dict[str, int] = {}
        self._varying: dict[str, np.ndarray] = {}
        self._signed_ties = self._rounds = self._masked = False
        self._added = 0
        largest = site.largest_sum()
        if isinstance(rescale, Shift):
            bits = max(rescale.bits, 0)
            self._added = ((1 << bits) >> 1) + (self._zero_point << bits)
            largest += abs(self._added)
            self.fits = largest << bits - rescale.bits < 2**31 and not (
                rescale.bits < 0 and self._zero_point
            )
        else:
            self.fits = self._normalise(rescale, largest)
        self.borrows = largest < 2**23 and int(layer.weights.min()) > -128

    def _normalise(self, rescale: Multiplier, largest: int) -> bool:
        mantissas, exponents = (
            rescale.mantissas.astype(np.int64),
            rescale.exponents.astype(np.int64),
        )
        negatives_show = self._clamp[0] < self._zero_point
        self._rounds = rescale.rounding == "twice"
        left = np.maximum(exponents + (1 if self._rounds else 2), 1)
        right = left - exponents - 1
        exact = right.max() <= _LONGEST_RIGHT_SHIFT and largest << int(left.max()) < 2**30
        offset = ((1 << right) >> 1) + (self._zero_point << right)
        if negatives_show and self._rounds:
            self._signed_ties = bool(right.any())
            self._masked = self._signed_ties and not right.all()
            right = right - 2**31 * ((right > 0) & self._masked)
        elif negatives_show:
            # Only a mantissa of few bits makes ties. One more pushes each tie away from zero, and
            # moves nothing else while the sums that do not saturate stay below its lowest bit.
            lowest = mantissas & -mantissas
            ties = (mantissas > 0) & (mantissas <= 512 * lowest)
            reach = np.ldexp(257.0, 31 - exponents) / np.maximum(mantissas, 1) + 1
            exact &= (reach < np.minimum(lowest, np.ldexp(1.0, 30 - exponents)))[ties].all()
            mantissas = mantissas + ties
        fields = {"left": left, "mantissa": mantissas, "offset": offset, "right": right}
        for name, values in fields.items():
            if (values == values[0]).all():
                self._uniform[name] = int(values[0])
            else:
                self._varying[name] = values
        return bool(exact)

    @property
    def words(self) -> int:
        """Constants for each channel."""
        return 1 + len(self._varying)

    @property
    def names(self) -> list[str]:
        return ["first sum", *self._varying]

    def price(self, dsp: bool) -> tuple[float, float]:
        """Cycles for each output, and for each channel of a tile."""
        low, high = self._clamp
        clamps = 3 * (low not in (0, -128)) + 3 * (high != 127)
        if isinstance(self._rescale, Shift):
            return (2.5 + clamps, 0) if dsp else (14, 0)
        if not dsp:
            return 75, 0
        constants = len(self._varying) + bool(self._varying) + ("left" in self._varying)
        return 5.5 + clamps + self._signed_ties + self._masked, constants

    def constants(self, channels: np.ndarray, borrowed: bool, centre: bool) -> np.ndarray:
        """A row for each of `channels`. With `centre`, they take the zero point off the inputs."""
        gains = self._layer.weights.reshape(self._layer.channels, -1).sum(axis=1, dtype=np.int64)
        first = (self._layer.bias - gains * self._source_zero * centre + self._added)[channels]
        if borrowed:
            first[1::2] = 256 * first[1::2] + first[:-1:2]
        columns = [first, *(values[channels] for values in self._varying.values())]
        return np.stack(columns, axis=-1).astype(np.int32)

    def start(self, sums: dict[str, int], constants: str) -> Iterator[str]:
        """Loads the first value of each channel's register through the register `constants`."""
        return (f"ldr {total}, [{constants}, #{4 * c * self.words}]" for total, c in sums.items())

    def expression(self, total: str, constants: str) -> str:
        """The output in C, given the name of a pointer to its channel's constants."""
        if isinstance(self._rescale, Shift):
            scaled = shifted(total, self._rescale.bits)
        else:
            fields = {name: str(value) for name, value in self._uniform.items()}
            fields |= {name: f"{constants}[{n}]" for n, name in enumerate(self._varying, 1)}
            factor = "{left}, {mantissa}".format(**fields)
            upper = f"gk_upper({total}, {factor}, {int(self._rounds)}) + {fields['offset']}"
            if self._signed_ties:
                masked = f"({total} < 0) && ({fields['right']} < 0)"
                upper += f" - (({masked if self._masked else f'{total} < 0'}) ? 1 : 0)"
            right = f"{fields['right']} & 31" if self._masked else fields["right"]
            scaled = f"gk_shift({upper}, {right})"
        return f"gk_clamp({scaled}, {self._clamp[0]}, {self._clamp[1]})"

    @property
    def needs_registers(self) -> bool:
        """Whether `assembly` uses r0 to r3."""
        return isinstance(self._rescale, Multiplier)

    @property
    def reads_constants(self) -> bool:
        return bool(self._varying)

    def assembly(self, tile: Tile, first_output: int, wide: bool = False) -> Iterator[list[str]]:
        """Groups of instructions that turn the tile's sums into outputs."""
        channels, pixels = self._layer.channels, range(tile.pixels)
        if tile.product == "borrowed":
            yield [
                f"sub {tile.sum(p, c)}, {tile.sum(p, c)}, {tile.sum(p, c - 1)}"
                for p in pixels
                for c in range(1, tile.channels, 2)
            ]
        yield [
            line
            for name, value in self._uniform.items()
            if name != "left"
            for line in move(_FIELD_REGISTERS[name], value)
        ]
        for channel in range(min(tile.channels, channels)):
            places = {
                name: f"[{CONSTANTS}, #{4 * (channel * self.words + n)}]"
                for n, name in enumerate(self._varying, 1)
            }
            sums = [tile.sum(pixel, channel) for pixel in pixels]
            excess = 8 if tile.product == "borrowed" and channel % 2 else 0
            lines = [f"ldr {_FIELD_REGISTERS.get(n, _TEMPORARY)}, {at}" for n, at in places.items()]
            lines += [line for total in sums for line in self._raise(total, excess)]
            for pixel, total in enumerate(sums):
                lines += self._lower(total, excess)
                place = pixel * channels + channel
                if wide:
                    place = 2 * (place + (0, 1, -1, 0)[channel % 4])
                lines.append(
                    f"str{'h' if wide else 'b'} {total}, [{OUTPUTS}, #{first_output + place}]"
                )
            yield lines

    def _raise(self, total: str, excess: int) -> Iterator[str]:
        if isinstance(self._rescale, Shift):
            return
        if bits := excess - self._uniform.get("left", 0):
            yield f"{'asr' if bits > 0 else 'lsl'} {total}, {total}, #{abs(bits)}"
        if "left" in self._varying:
            yield f"lsl {total}, {total}, {_TEMPORARY}"

    def _lower(self, total: str, excess: int) -> Iterator[str]:
        bits = 0
        if isinstance(self._rescale, Shift):
            bits = min(self._rescale.bits + excess, 31)
        else:
            mantissa, offset, right = _FIELD_REGISTERS.values()
            if self._masked:
                yield f"and {_TEMPORARY}, {total}, {right}"
            if self._signed_ties:
                sign = _TEMPORARY if self._masked else total
                yield f"add {_TEMPORARY}, {offset}, {sign}, asr #31"
                offset = _TEMPORARY
            yield f"smmla{'r' if self._rounds else ''} {total}, {total}, {mantissa}, {offset}"
            yield f"asr {total}, {total}, {right}"
        low, high = self._clamp
        shift = f", {'asr' if bits > 0 else 'lsl'} #{abs(bits)}" if bits else ""
        yield (
            f"usat {total}, #7, {total}{shift}" if low == 0 else f"ssat {total}, #8, {total}{shift}"
        )
        for limit, condition, free in ((low, "lt", (0, -128)), (high, "gt", (127,))):
            if limit not in free:
                yield f"cmp {total}, #{limit}; it {condition}; mov{condition} {total}, #{limit}"
