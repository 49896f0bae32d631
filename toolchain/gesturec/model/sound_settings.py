"""The stored settings of the acoustic front end, and the integers that follow from them."""

from dataclasses import dataclass
from typing import ClassVar

from gesturec.model.arithmetic import Quantization
from gesturec.model.checks import require
from gesturec.model.operators import Shape

SPEED_OF_SOUND = 343.0
SLOWEST_SPEED = 0.068  # metres a second; every column of the image is a multiple of it
FRAME_SECONDS = 0.02
MIN_TONE_HZ = 4000
MAX_RATE_HZ = 384_000
MAX_CHIP_RATE_HZ = 96_000  # SOUND_MAX_DECIMATION in firmware/sound.h
_GUARD_HZ = 1000  # keeps the tone's mirror image out of the decimation filter


@dataclass(frozen=True)
class SoundFrontEnd:
    """Doppler shifts around a steady tone become a small spectrogram.

    Its columns are speeds, not frequencies, so one encoder serves every tone and sample rate.
    """

    shape: ClassVar[Shape] = (24, 32, 1)
    quantization: ClassVar[Quantization] = Quantization(1 / 128)

    tone_hz: int = 19000
    sample_rate_hz: int = 44100

    def __post_init__(self) -> None:
        require(
            self.tone_hz >= MIN_TONE_HZ,
            f"a tone of {self.tone_hz} Hz is too low: give it in hertz, {MIN_TONE_HZ} or more",
        )
        needed = 2 * (self.tone_hz + _GUARD_HZ)
        require(
            self.sample_rate_hz >= needed,
            f"a sample rate of {self.sample_rate_hz} Hz is too low for a tone of {self.tone_hz} "
            f"Hz: record at {needed} Hz or more, or use a lower tone",
        )
        require(
            self.sample_rate_hz <= MAX_RATE_HZ,
            f"a sample rate of {self.sample_rate_hz} Hz is too high: use {MAX_RATE_HZ} Hz or less",
        )

    def retuned(self, tone_hz: int | None, rate_hz: int | None = None) -> "SoundFrontEnd":
        """With another tone or rate. Unless it is given, the rate rises as the tone needs."""
        tone_hz = self.tone_hz if tone_hz is None else tone_hz
        if rate_hz is None:
            rates = (self.sample_rate_hz, 44100, 48000, 96000, 192_000)
            rate_hz = next((r for r in rates if r >= 2 * (tone_hz + _GUARD_HZ)), MAX_RATE_HZ)
        return SoundFrontEnd(tone_hz, rate_hz)

    @property
    def decimation(self) -> int:
        """Samples for each baseband sample. Higher tones shift further and need a wider band."""
        return round(self.sample_rate_hz / max(800, self.tone_hz / 30))

    @property
    def baseband_hz(self) -> float:
        return self.sample_rate_hz / self.decimation

    @property
    def hop(self) -> int:
        """Baseband samples from one frame to the next."""
        return round(FRAME_SECONDS * self.baseband_hz)

    @property
    def tone_step(self) -> int:
        return round(2**32 * self.tone_hz / self.sample_rate_hz)

    @property
    def bin_step(self) -> int:
        shift_hz = 2 * SLOWEST_SPEED / SPEED_OF_SOUND * self.tone_hz
        return round(2**32 * shift_hz / self.baseband_hz)

    def c_settings(self) -> dict[str, int]:
        """The macros that `SOUND_CONFIG` in firmware/sound.h reads, and their sources."""
        require(
            self.sample_rate_hz <= MAX_CHIP_RATE_HZ,
            f"the chip takes up to {MAX_CHIP_RATE_HZ} samples a second, not "
            f"{self.sample_rate_hz}: enroll again with a lower --rate",
        )
        return {
            "TONE_HZ": self.tone_hz,
            "SAMPLE_RATE_HZ": self.sample_rate_hz,
            "TONE_STEP": self.tone_step,
            "BIN_STEP": self.bin_step,
            "DECIMATION": self.decimation,
            "HOP": self.hop,
        }
