"""Recordings from sensors, loggers and hands that the front end's defaults do not suit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gesturec import InputError, data, pretrain
from gesturec.model import Model, load
from support.foil import FOIL, drag, play_to_c, random_scans, resembles
from support.networks import Builder

SHAPES = {
    "L": [[(2, 2), (2, 10), (7, 10)]],
    "T": [[(1, 2), (7, 2)], [(4, 2), (4, 11)]],
    "V": [[(1, 2), (4, 11), (7, 2)]],
}
DRAWN = "LLTVVTTLVLLV"
NAMES = [f"row{n}" for n in range(13)] + [f"col{n}" for n in range(9)]


def recording(
    rate=500,
    gaps=(0.5,),
    lift=0.04,
    level=300,
    finger=250,
    noise=3,
    labels="gesture",
    numbered=False,
):
    """Times are in seconds. Labels cover each `gesture`, each `contact`, `all` rows or `none`."""
    parts, texts = [], []

    def add(signals, text):
        parts.append(signals)
        texts.extend([text] * len(signals))

    def rest(seconds, text):
        add(np.zeros((round(seconds * rate), FOIL.electrodes)), text)

    rest(0.1, "")
    for name, gap in zip(DRAWN, np.resize(gaps, len(DRAWN)), strict=True):
        for number, stroke in enumerate(SHAPES[name]):
            rest(lift if number else 0, "" if labels == "contact" else name)
            add(drag(stroke, round(0.4 * rate), strength=finger), name)
        rest(gap, name if labels == "all" else "")
    counts = np.random.default_rng(0).normal(level + np.vstack(parts), noise)
    frame = pd.DataFrame(np.rint(counts).astype(int), columns=NAMES)
    frame["t"] = np.arange(len(frame)) / rate
    if numbered:
        drawing = pd.Series(texts) != ""
        frame["sample"] = (drawing > drawing.shift(fill_value=False)).cumsum().where(drawing)
    return frame if labels == "none" else frame.assign(label=texts)


@pytest.fixture
def read(tmp_path):
    def read(frame, foil=FOIL):
        frame.to_csv(tmp_path / "scans.csv", index=False)
        return data.read(tmp_path / "scans.csv", foil=foil)

    return read


def assert_as_drawn(dataset):
    images = dataset.inputs(FOIL, FOIL.shape)
    assert len(images) == len(DRAWN)
    assert all(resembles(image, *SHAPES[name]) for image, name in zip(images, DRAWN, strict=True))
    assert dataset.labels in (None, tuple(DRAWN))


def test_a_recording_that_suits_the_settings_is_left_alone(read, capsys):
    frame = recording()
    dataset = read(frame)
    assert_as_drawn(dataset)
    np.testing.assert_array_equal(dataset.recording.scans, frame[NAMES])
    assert (dataset.recording.foil, capsys.readouterr().err) == (FOIL, "")


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"finger": 35, "noise": 1}, "touch="),
        ({"level": 2000, "finger": 1200, "noise": 25}, "touch="),
        ({"level": 20000, "finger": 5000, "noise": 100}, "touch="),
        ({"level": 800, "finger": -250}, "lowers the counts"),
        ({"rate": 100}, "from 100 to 500"),
        ({"rate": 1500, "lift": 0.15}, "from 1500 to 500"),
        ({"gaps": (0.1,)}, "11 of the pauses"),
        ({"gaps": (0.2,), "lift": 0.15}, "11 of the pauses"),
        ({"gaps": (0.01,), "numbered": True}, "11 of the pauses"),
        ({"gaps": (0.1, 0.6), "lift": 0.15, "numbered": True}, "6 of the pauses"),
        ({"gaps": (0.1,), "labels": "all"}, "11 of the pauses"),
        ({"gaps": (0.1,), "labels": "contact"}, "11 of the pauses"),
        ({"gaps": (0.1, 0.15), "labels": "none"}, "11 of the pauses"),
        ({"gaps": (0.21, 0.23, 0.26, 0.3), "labels": "none"}, "6 of the pauses"),
        ({"gaps": (1,), "lift": 0.3, "numbered": True}, "lift=3"),
    ],
    ids=str,
)
def test_others_give_what_was_drawn_and_scans_that_the_chip_cuts_alike(read, capsys, how, said):
    dataset = read(recording(**how))
    assert_as_drawn(dataset)
    assert said in capsys.readouterr().err
    scans, foil = dataset.recording.scans, dataset.recording.foil
    _, images = play_to_c(np.vstack([scans, scans[-1:].repeat(foil.lift_scans, axis=0)]), foil)
    np.testing.assert_array_equal(images, dataset.inputs(FOIL, FOIL.shape))


@pytest.mark.parametrize(
    "clock",
    [
        lambda t: t * 1e3,
        lambda t: t * 1e6,
        lambda t: t + 1.7e9,
        lambda t: t // 0.08 * 0.08,
        lambda t: t + np.random.default_rng(0).uniform(0, 0.02, len(t)),
        lambda t: t.where(t.index != 77),
    ],
    ids=["ms", "us", "epoch", "bunched", "jittery", "holed"],
)
def test_the_clock_may_have_any_unit(read, clock):
    frame = recording(rate=100, labels="none")
    dataset = read(frame.assign(t=clock(frame.t)))
    assert_as_drawn(dataset)
    assert len(dataset.recording.scans) == pytest.approx(5 * len(frame), rel=0.1)


def test_idle_rows_may_be_left_out_if_the_clock_shows_it(read, capsys):
    frame = recording(lift=0.1)
    near_a_touch = (frame.label != "").rolling(11, center=True, min_periods=1).max() > 0
    assert_as_drawn(read(frame[near_a_touch].drop(columns="label")))
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("how", "fault"),
    [
        ({"gaps": (0.1, 0.6), "lift": 0.15}, "merges gestures at 6 "),
        ({"gaps": (0.1, 0.6), "labels": "all"}, "merges gestures at 6 "),
        ({"gaps": (1,), "lift": 0.3}, "splits gestures at 3 "),
    ],
    ids=str,
)
def test_labels_that_show_a_wrong_cut_refuse_it(read, how, fault):
    with pytest.raises(InputError, match=fault):
        read(recording(**how))


def test_labels_never_change_the_gestures(read):
    frame = recording(gaps=(0.1,))
    shuffled = np.random.default_rng(0).permutation(frame.label)
    frames = frame, frame.drop(columns="label"), frame.assign(label=shuffled)
    assert len({read(one).fingerprint() for one in frames}) == 1


def test_joined_sessions_may_rest_at_other_levels(read):
    first, later = recording(), recording()
    later[["row3", "col6"]] += 80
    dataset = read(pd.concat([first, later]))
    assert len(dataset) == 2 * len(DRAWN)
    assert_as_drawn(dataset.select(range(len(DRAWN), len(dataset))))


def test_one_label_over_a_series_joins_nothing(read):
    frame = recording(labels="none")
    assert len(read(frame.assign(label=np.where(frame.index < 50, "", "x")))) == 12


def test_lengths_alone_do_not_overrule_a_chosen_lift(read, capsys):
    frame = recording(gaps=[0.1] * 5 + [1], labels="none")
    assert len(read(frame, replace(FOIL, lift_scans=200))) == 2
    assert "may have merged" in capsys.readouterr().err


def test_a_model_takes_fitted_settings_unless_they_were_given(read):
    dataset = read(recording(level=2000, finger=1200, noise=25))
    assert 100 < data.front_end_for(dataset, FOIL)[0].touch_counts < 400
    assert data.front_end_for(dataset, replace(FOIL, touch_counts=90))[0].touch_counts == 90


def test_resampling_cannot_pass_the_limit_of_size(read, monkeypatch):
    monkeypatch.setattr("gesturec.data.cutting.MAX_CELLS", 100_000)
    with pytest.raises(InputError, match="limit of 100,000 cells"):
        read(recording(rate=50))


@pytest.mark.parametrize("touch", [5, 900])
def test_the_simulated_foil_suits_any_threshold(touch):
    drawn = data.simulate_strokes(9, 1, seed=0)
    assert (
        data.simulate_recording(drawn, replace(FOIL, touch_counts=touch), 0).labels == drawn.labels
    )


def test_any_jumble_of_scans_and_columns_is_read_or_refused(read):
    random, outcomes = np.random.default_rng(0), set()
    for seed in range(60):
        count = int(6000 ** random.random())
        frame = pd.DataFrame(random_scans(6000, FOIL, seed)[-count:], columns=NAMES)
        frame["t"] = random.choice(
            [0, 0.002, 0.01, -1, 1e12], count, p=[0.1, 0.2, 0.68, 0.01, 0.01]
        ).cumsum()
        for name in ("label", "sample"):
            frame[name] = random.choice(["", "a", "b"], count).repeat(random.integers(1, 999))[
                :count
            ]
        try:
            outcomes.add(len(read(frame).inputs(FOIL, FOIL.shape)) > 0)
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_pretraining_takes_fitted_settings_too(read, monkeypatch, tmp_path):
    def untrained(_dataset, front_end, *_):
        return Model(front_end, Builder(front_end.shape, binary=True).dense(4).network)

    monkeypatch.setattr("gesturec.learn.fewshot.pretraining.pretrain_encoder", untrained)
    pretrain(read(recording(level=2000, finger=1200, noise=25)), tmp_path / "m.safetensors")
    foil = load(tmp_path / "m.safetensors").front_end
    assert foil.directions
    assert foil.touch_counts > 100
