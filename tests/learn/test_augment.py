import numpy as np
import pytest

from gesturec.data import Strokes, augment, draw
from gesturec.model import FoilFrontEnd
from support.lessons import strokes


@pytest.fixture(scope="module")
def paths():
    return strokes().strokes.resampled(64)


def test_variation_grows_with_strength_from_none(paths):
    plain = augment.normalized(paths[0])
    moves = [
        np.abs(augment.vary_strokes(*paths, np.random.default_rng(0), strength)[0] - plain).mean()
        for strength in (0, 0.5, 1)
    ]
    assert moves[0] < 1e-6 < moves[1] < moves[2] < 0.3


def test_a_short_last_stroke_is_not_trimmed_away():
    stem, bar = np.array([[0, 0], [0, 10.0]]), np.array([[-0.3, 20], [0.3, 20]])
    points, pen_down = Strokes.of([[stem, bar]] * 200).resampled(64)
    varied, _ = augment.vary_strokes(points, pen_down, np.random.default_rng(0))
    jumps = np.linalg.norm(np.diff(varied, axis=1), axis=2)[~pen_down[:, 1:]]
    assert np.median(jumps) > 0.8
    assert jumps.min() > 0.1


def test_stray_shapes_seldom_draw_as_their_source(paths):
    strays = augment.stray_strokes(*paths, np.random.default_rng(0))
    stray, source = (draw(*each, FoilFrontEnd()).reshape(360, -1) for each in (strays, paths))
    assert stray.any(axis=1).all()
    assert np.median((stray & source).sum(axis=1) / (stray | source).sum(axis=1)) < 0.25


@pytest.mark.parametrize("shape", [(8, 8, 1), (5, 12, 3), (1, 30, 2), (1, 1, 7)])
def test_arrays_keep_their_shape_and_stay_nearest_to_their_source(shape):
    rng = np.random.default_rng(0)
    arrays = (rng.random((20, *shape)) + 3 * np.arange(20).reshape(-1, 1, 1, 1)).astype(np.float32)
    np.testing.assert_allclose(augment.vary_arrays(arrays, rng, 0), arrays, atol=0.01)
    varied = augment.vary_arrays(arrays, rng)
    assert (varied.shape, varied.dtype) == (arrays.shape, np.float32)
    assert 0.01 < np.abs(varied - arrays).mean() < np.abs(varied - arrays[::-1]).mean() / 3
    assert augment.stray_arrays(arrays, rng).shape == arrays.shape
