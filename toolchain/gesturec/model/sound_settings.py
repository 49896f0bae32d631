"""The stored settings of the acoustic front end."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SoundFrontEnd:
    """Doppler shifts around a steady tone become a small spectrogram."""

    tone_hz: int = 19000
    sample_rate_hz: int = 44100
