"""Gestures as the Doppler shifts of a steady tone: WAV files, the front end, and a simulator."""

from gesturec.data.sound.clips import front_end_of, inputs, samples_for
from gesturec.data.sound.doppler import simulate_audio
from gesturec.data.sound.stream import Heard, SoundStream
from gesturec.data.sound.wav import Recording, read_wav

__all__ = [
    "Heard",
    "Recording",
    "SoundStream",
    "front_end_of",
    "inputs",
    "read_wav",
    "samples_for",
    "simulate_audio",
]
