"""Drawing, resampling, selecting and splitting."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from gesturec.data import Dataset, Strokes, draw, simulate_strokes, split
from gesturec.errors import InputError
from gesturec.model import ArrayFrontEnd, FoilFrontEnd
from support.foil import FOIL

DIGITS = simulate_strokes(900, 10, seed=0)


def art(*strokes, directions=False):
    gesture = Strokes.of([[np.array(stroke, float) for stroke in strokes]])
    image = gesture.images(FoilFrontEnd(5, 5, directions))[0]
    planes = image.transpose(2, 0, 1)
    return [" ".join("".join(".#"[n] for n in row) for row in plane) for plane in planes]


def test_shapes_are_centred_and_keep_their_proportions():
    assert art([(0, 0), (0, 8), (8, 8)]) == ["#.... #.... #.... #.... #####"]
    assert art([(3, 0), (3, 0.01)]) == ["..#.. ..#.. ..#.. ..#.. ..#.."]
    assert art([(0, 0), (8, 0)], [(0, 4), (8, 4)]) == ["..... ##### ..... ##### ....."]
    assert art([(9, 0), (0, 9)]) == ["....# ...#. ..#.. .#... #...."]
    assert art([(4, 4), (4, 4)]) == ["..... ..... ..#.. ..... ....."]


def test_direction_channels_are_right_down_left_up_with_the_ends_in_all():
    assert art([(8, 0), (0, 0), (0, 8), (8, 8)], directions=True) == [
        "....# ..... ..... ..... #####",
        "#...# #.... #.... #.... #...#",
        "##### ..... ..... ..... ....#",
        "....# ..... ..... ..... ....#",
    ]


def test_the_image_hardly_depends_on_scale_place_or_sampling():
    random = np.random.default_rng(0)
    corners = random.uniform(0, 1, (300, 4, 2))
    between = np.linspace(corners[:, :-1], corners[:, 1:], 20, axis=2).reshape(300, -1, 2)
    sparse = draw(corners, np.ones((300, 4), bool), FOIL)
    dense = draw(between * 1e4 - 1e9, np.ones((300, 60), bool), FOIL)
    assert np.count_nonzero(sparse != dense) < 0.02 * sparse.sum()


def test_a_gesture_is_drawn_alike_alone_and_in_any_batch():
    together = DIGITS.inputs(FOIL, FOIL.shape)
    order = np.random.default_rng(0).permutation(len(DIGITS))
    np.testing.assert_array_equal(DIGITS.select(order).inputs(FOIL, FOIL.shape), together[order])
    np.testing.assert_array_equal(DIGITS.select([899]).inputs(FOIL, FOIL.shape), together[-1:])
    assert DIGITS.select([]).inputs(FOIL, FOIL.shape).shape == (0, 13, 9, 1)


def test_inputs_that_cannot_hold_the_image_are_refused():
    with pytest.raises(InputError, match="does not fit"):
        DIGITS.inputs(FOIL, (8, 8, 1))
    with pytest.raises(InputError, match="holds strokes, but the model takes arrays"):
        DIGITS.inputs(ArrayFrontEnd((4,)), (1, 1, 4))


def test_resampling_spaces_points_evenly_and_keeps_every_stroke():
    line, dot = np.array([(0.0, 0), (1, 0), (1, 0), (4, 0)]), np.array([(2.0, 2)])
    points, pen_down = Strokes.of([[line, dot], [dot], [dot] * 9]).resampled(7)
    expected = [*((x, -0.25) for x in np.linspace(-0.5, 0.5, 5)), (0, 0.25), (0, 0.25)]
    np.testing.assert_allclose(points[0], expected, atol=1e-5)
    assert pen_down[0].tolist() == [False, True, True, True, True, False, True]
    assert not points[1:].any()


def test_resampled_digits_draw_nearly_as_the_originals():
    originals = DIGITS.strokes.images(FOIL)
    resampled = draw(*DIGITS.strokes.resampled(64), FOIL)
    assert np.count_nonzero(originals != resampled) < 0.05 * originals.sum()


def test_simulated_digits_are_balanced_and_seeded():
    assert set(Counter(zip(DIGITS.labels, DIGITS.users, strict=True)).values()) == {10}
    assert simulate_strokes(900, 10, seed=0).fingerprint() == DIGITS.fingerprint()
    assert simulate_strokes(900, 10, seed=1).fingerprint() != DIGITS.fingerprint()


def test_labels_change_neither_the_fingerprint_nor_the_split():
    bare = DIGITS.without_labels()
    assert bare.fingerprint() == DIGITS.fingerprint()
    np.testing.assert_array_equal(split(bare, 0.2, 3)[1], split(DIGITS, 0.2, 3)[1])
    with pytest.raises(InputError, match="add a label column"):
        bare.required_labels("evaluate")


def test_whole_people_are_held_out():
    kept, held = split(DIGITS, 0.2, seed=0)
    assert (len(held), sorted([*kept, *held])) == (180, list(range(900)))
    assert not set(DIGITS.select(kept).users) & set(DIGITS.select(held).users)


@pytest.mark.parametrize("users", [None, ("a",) * 100, ("a",) * 99 + ("b",)])
def test_without_enough_people_gestures_are_held_out(users):
    kept, held = split(replace(Dataset(arrays=np.zeros((100, 1))), users=users), 0.2, seed=0)
    assert (len(kept), len(held)) == (80, 20)
