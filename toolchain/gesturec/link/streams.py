"""Raw scans and samples to check a board's front end with, and what the host makes of them."""

import io
import wave
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gesturec import data
from gesturec.model import FoilFrontEnd, Model, SoundFrontEnd
from gesturec.model.foil_settings import FULL_SCALE, SCAN_RATE

_LEAD_SCANS = 20


@dataclass(frozen=True, eq=False)
class Stream:
    """`values` has one row for each scan or sample. The front end starts afresh for each stream."""

    name: str
    values: np.ndarray


def rate_hz(front_end: FoilFrontEnd | SoundFrontEnd) -> int:
    return SCAN_RATE if isinstance(front_end, FoilFrontEnd) else front_end.sample_rate_hz


def streams_for(model: Model, dataset: data.Dataset | None, gestures: int) -> list[Stream]:
    """The first `gestures` of the data in raw form, then simulated hard cases; none for 0."""
    if gestures == 0:
        return []
    if isinstance(model.front_end, FoilFrontEnd):
        return [*_foil_data(model.front_end, dataset, gestures), *_foil_cases(model.front_end)]
    if isinstance(model.front_end, SoundFrontEnd):
        return list(_sound_streams(model.front_end, dataset, gestures))
    return []


def expected_inputs(model: Model, stream: Stream) -> dict[int, np.ndarray]:
    """The int8 network input of each gesture, by the index of the scan or sample that ends it."""
    front_end, shape = model.front_end, model.network.input_shape
    if isinstance(front_end, FoilFrontEnd):
        traced = data.trace(stream.values, front_end)
        images = model.quantize_inputs(traced.strokes.images(front_end, shape))
        return dict(zip(traced.ends[traced.accepted].tolist(), images, strict=True))
    from gesturec.data.sound import SoundStream

    assert isinstance(front_end, SoundFrontEnd)
    twin = SoundStream(front_end)
    heard = {gesture.reported: gesture for gesture in twin.feed(stream.values[:, 0])}
    heard |= {len(stream.values): gesture for gesture in twin.finish()}
    return {end: gesture.image.reshape(shape) for end, gesture in heard.items()}


def as_file(front_end: FoilFrontEnd | SoundFrontEnd, stream: Stream) -> tuple[str, bytes]:
    """The suffix and content of a file that gesturec reads."""
    if isinstance(front_end, FoilFrontEnd):
        return ".csv", (
            data.recording_header(front_end) + data.recording_rows(stream.values)
        ).encode()
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, front_end.sample_rate_hz, 0, "NONE", ""))
        file.writeframes(stream.values.tobytes())
    return ".wav", content.getvalue()


def _foil_data(foil: FoilFrontEnd, dataset: data.Dataset | None, gestures: int) -> Iterator[Stream]:
    if dataset is None or dataset.strokes is None:
        return
    recording = dataset.recording
    for number in range(min(gestures, len(dataset))):
        if recording is not None and recording.scans.shape[1] == foil.electrodes:
            scans = _around(recording.scans, recording.spans[number], foil)
        else:
            scans = _simulated(dataset.strokes.select(np.array([number])), foil)
        yield Stream(f"gesture {number}", scans)


def _simulated(gesture: data.Strokes, foil: FoilFrontEnd) -> np.ndarray:
    scans, starts = data.simulate_scans(gesture, foil, 0)
    return scans[starts[0] - _LEAD_SCANS :]


def _foil_cases(foil: FoilFrontEnd) -> Iterator[Stream]:
    strokes = data.simulate_strokes(1, 1, 0).strokes
    assert strokes is not None
    gesture = _simulated(strokes, foil)
    idle = gesture[:_LEAD_SCANS]

    dead = gesture.copy()
    dead[:, foil.rows // 2] = 0
    yield Stream("a dead electrode", dead)

    touching = gesture[3 * _LEAD_SCANS :]
    yield Stream("a finger down at power-up", touching)

    palm = idle.copy()
    palm[:, : foil.rows // 2 + 1] += 8 * foil.touch_counts
    palm[:, -(foil.columns // 2 + 1) :] += 8 * foil.touch_counts
    noise = np.random.default_rng(0).integers(0, FULL_SCALE + 1, idle.shape, np.uint16)
    rest = np.resize(idle, (foil.lift_scans + _LEAD_SCANS, foil.electrodes))
    parts = (idle, palm.clip(0, FULL_SCALE), noise, rest, gesture)
    yield Stream("a palm and full-scale noise", np.concatenate(parts))


def _around(scans: np.ndarray, span: np.ndarray, foil: FoilFrontEnd) -> np.ndarray:
    return scans[max(span[0] - _LEAD_SCANS, 0) : span[1] + foil.lift_scans + _LEAD_SCANS]


def _sound_streams(
    front_end: SoundFrontEnd, dataset: data.Dataset | None, gestures: int
) -> Iterator[Stream]:
    from gesturec.data import sound

    paths = (dataset.sounds or ())[:gestures] if dataset is not None else ()
    for number, path in enumerate(paths):
        yield Stream(f"gesture {number}", sound.samples_for(path, front_end)[:, None])
    extremes = np.random.default_rng(0).choice(np.array((-32768, 32767), np.int16), 2000)
    simulated = np.concatenate((sound.simulate_audio(front_end), extremes))
    yield Stream("a simulated gesture and full-scale noise", simulated[:, None])
