"""Name gestures by sound, from the microphone or a long WAV file."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gesturec.data.sound import Heard, SoundStream
from gesturec.data.sound.sources import from_file, from_microphone
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.learn.fewshot.paper import file as paper_file
from gesturec.model import Model, ModelSource, SoundFrontEnd, load
from gesturec.progress import note


@dataclass(frozen=True)
class Gesture:
    """`name` is None for a movement like none that was enrolled. Times are in seconds."""

    name: str | None
    start: float
    end: float


@dataclass(frozen=True)
class Listening:
    gestures: list[Gesture]
    seconds: float


@dataclass(frozen=True)
class _Ear:
    """A recipe's front end, and how it names what that front end finds."""

    front_end: SoundFrontEnd
    stream: Callable[[SoundFrontEnd], Any]
    name: Callable[[Any], str | None]


def listen(
    model: ModelSource,
    wav: PathLike | None = None,
    *,
    seconds: float | None = None,
    tone: int | None = None,
    device: int | str | None = None,
    volume: float = 0.2,
    on_gesture: Callable[[Gesture], None] = lambda gesture: None,
) -> Listening:
    """Without `wav`, play the tone and listen, for `seconds` or until interrupted."""
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds must be a positive number, not {seconds}")
    if not 0 < volume <= 1:
        raise InputError(f"--volume must be above 0 and at most 1, not {volume}")
    paper = paper_file.load_if_paper(model)
    ear = _paper_ear(paper) if paper else _chip_ear(load(model))
    tuned = ear.front_end.retuned(tone)
    source = (
        from_microphone(tuned, device, volume) if wav is None else from_file(wav, tuned.tone_hz)
    )
    gestures, position = [], 0

    with source as (front_end, blocks):
        if wav is None:
            note(f"Playing {front_end.tone_hz} Hz and listening; Ctrl-C stops.")
        stream, rate = ear.stream(front_end), front_end.sample_rate_hz

        def report(found: list[Any]) -> None:
            for one in found:
                start, end = round(one.start / rate, 2), round(one.end / rate, 2)
                gestures.append(Gesture(ear.name(one), start, end))
                on_gesture(gestures[-1])

        last = None if seconds is None else math.ceil(seconds * rate)
        for block in blocks:
            wanted = block if last is None else block[: last - position]
            report(stream.feed(wanted))
            position += len(wanted)
            if position == last:
                break
        report(stream.finish())
    return Listening(gestures, position / rate)


def _chip_ear(model: Model) -> _Ear:
    if not isinstance(model.front_end, SoundFrontEnd):
        raise InputError(
            "this model does not take sound: make one with `gesturec pretrain --tone 19000`, or "
            "watch a board with `gesturec monitor`"
        )
    classifier = model.classes()

    def name(heard: Heard) -> str | None:
        vectors = model.network.run(heard.image[np.newaxis])
        return classifier.name_of(classifier.classify(vectors)[0])

    return _Ear(model.front_end, SoundStream, name)


def _paper_ear(model: paper_file.PaperModel) -> _Ear:
    from gesturec.data.sound.paper import PaperStream
    from gesturec.learn.fewshot.paper.inference import Recogniser

    recogniser = Recogniser(model)
    recogniser.task()
    front_end = SoundFrontEnd().retuned(model.tone_hz)
    return _Ear(front_end, PaperStream, lambda found: recogniser.classify([found.picture])[0][0])
