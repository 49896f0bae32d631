"""The foil front end: what it makes of awkward scenes, and that C and Python agree on all."""

import numpy as np
import pytest

from gesturec.data import simulate_recording, simulate_strokes, trace
from gesturec.model import FoilFrontEnd
from support.foil import (
    DISCARDED,
    FOIL,
    GESTURE,
    drag,
    idle,
    play_to_c,
    random_scans,
    resembles,
    sense,
)

ELL = [(2, 2), (2, 10), (7, 10)]


def recognised(scans, foil=FOIL, shape=None):
    """The images of the gestures and the number of discarded touches, on which both must agree."""
    events, images = play_to_c(scans, foil, shape)
    found = trace(scans, foil)
    assert np.flatnonzero(events == GESTURE).tolist() == found.ends[found.accepted].tolist()
    assert np.flatnonzero(events == DISCARDED).tolist() == found.ends[~found.accepted].tolist()
    np.testing.assert_array_equal(images, found.strokes.images(foil, shape))
    return images, np.count_nonzero(events == DISCARDED)


@pytest.mark.parametrize(
    ("count", "foil", "shape"),
    [
        (600_000, FOIL, None),
        (150_000, FoilFrontEnd(directions=True, lift_scans=40), (16, 12, 4)),
        (100_000, FoilFrontEnd(4, 5, touch_counts=2, lift_scans=10), (5, 7, 3)),
        (150_000, FoilFrontEnd(32, 32, directions=True, touch_counts=3000), None),
    ],
)
def test_c_equals_python_on_a_million_random_scans(count, foil, shape):
    images, discarded = recognised(random_scans(count, foil, seed=count), foil, shape)
    assert len(images) > 30
    assert discarded > 5


def test_size_place_and_speed_do_not_matter():
    small = np.array(ELL) / 2 + (3, 5)
    scans = sense(idle(50), drag(ELL, 900), idle(200), drag(small, 60), idle(200))
    images, _ = recognised(scans)
    assert [resembles(image, ELL) for image in images] == [True, True]


def test_a_gesture_ends_after_exactly_the_longest_lift():
    events, _ = play_to_c(sense(idle(50), drag(ELL, 200), idle(200)))
    assert events.tolist() == [0] * 53 + [1] * (196 + FOIL.lift_scans) + [2] + [0] * 75


def test_a_short_lift_parts_strokes_and_a_long_one_gestures():
    bar, stem = [(1, 2), (7, 2)], [(4, 5), (4, 11)]
    (image,), _ = recognised(sense(idle(50), drag(bar), idle(100), drag(stem), idle(200)))
    assert resembles(image, bar, stem)
    images, _ = recognised(sense(idle(50), drag(bar), idle(130), drag(stem), idle(200)))
    assert len(images) == 2


@pytest.mark.parametrize("direction", [1, -1])
def test_drift_of_more_than_a_touch_is_followed(direction):
    signals = np.vstack([part for _ in range(20) for part in (idle(600), drag(ELL), idle(200))])
    rates = direction * np.random.default_rng(0).uniform(150, 280, FOIL.electrodes)
    images, discarded = recognised(sense(signals + np.linspace(0 * rates, rates, len(signals))))
    assert (len(images), discarded) == (20, 0)
    assert all(resembles(image, ELL) for image in images)


@pytest.mark.parametrize(
    "at_power_up",
    [drag([(2, 2)], 700), drag(ELL, 300), drag([(2, 2)] * 4 + [(6, 9)], 900), drag(ELL[:2], 150)],
    ids=["resting", "drawing", "resting-then-drawing", "along-one-electrode"],
)
def test_a_finger_down_at_power_up_is_no_gesture_and_spoils_no_other(at_power_up):
    (image,), _ = recognised(sense(at_power_up, idle(250), drag(ELL), idle(200)))
    assert resembles(image, ELL)


@pytest.mark.parametrize("reading", [0, 350, 1023])
@pytest.mark.parametrize("since", [0, 100])
@pytest.mark.parametrize("electrode", [6, FOIL.rows + 2, FOIL.rows + 5])
def test_a_dead_electrode_is_bridged(electrode, since, reading):
    scans = sense(idle(700), drag(ELL), idle(200))
    scans[since:, electrode] = reading
    (image,), _ = recognised(scans)
    assert resembles(image, ELL)


def test_a_line_keeps_its_course_over_a_dead_electrode():
    scans = sense(idle(50), drag([(2, 2), (6, 10)], 400), idle(200))
    scans[:, FOIL.rows + 4] = 0
    x, y = trace(scans, FOIL).strokes.points.T / 256
    assert np.abs(x - (1 + y / 2)).max() < 0.3  # 0.6 with the hole left open


@pytest.mark.parametrize("length", [40, 400, 20_000])
@pytest.mark.parametrize("spread", [3, 100])
def test_a_palm_is_no_gesture(length, spread):
    palm = drag([(2, 3), (6, 9)], length, spread=spread)
    (image,), discarded = recognised(sense(idle(50), palm, idle(300), drag(ELL), idle(200)))
    assert discarded >= 1
    assert resembles(image, ELL)


def test_a_palm_spoils_the_gesture_that_it_lands_on():
    scans = sense(idle(50), drag(ELL), drag([(4, 6)], 20, spread=4), idle(400))
    images, discarded = recognised(scans)
    assert (len(images), discarded) == (0, 1)


def test_taps_and_spikes_are_no_gestures():
    scans = sense(idle(50), drag([(4, 4)], 60), idle(200), drag([(1, 1), (7, 9)], 3), idle(200))
    images, discarded = recognised(scans)
    assert (len(images), discarded) == (0, 1)


def test_a_drop_of_water_blinds_the_foil_for_seconds_only():
    drop = drag([(7, 1)], 1, strength=120)
    wet = np.vstack([idle(9000), drag(ELL), idle(200)]) + drop
    (image,), discarded = recognised(sense(idle(50), wet))
    assert discarded == 1
    assert resembles(image, ELL)


def test_a_finger_may_pause_for_seconds():
    (image,), _ = recognised(sense(idle(50), drag([ELL[0], ELL[1], *ELL[1:]], 12_000), idle(200)))
    assert resembles(image, ELL)


def test_a_touch_of_minutes_is_still_one_gesture():
    box = [(1, 1), (7, 1), (7, 11), (1, 11)]
    (image,), _ = recognised(sense(idle(50), drag(box * 150, 90_000), idle(200)))
    assert image[1:-1, [0, -1]].any(axis=0).all()


def test_the_simulated_foil_gives_back_what_was_drawn():
    drawn = simulate_strokes(90, 5, seed=1)
    found = simulate_recording(drawn, FOIL, seed=2)
    assert (found.labels, found.users) == (drawn.labels, drawn.users)
    assert found.recording.scans.max() <= 1023
    images, _ = recognised(found.recording.scans)
    alike = [resembles(image, *drawn.strokes.gesture(n)) for n, image in enumerate(images)]
    assert all(alike)
