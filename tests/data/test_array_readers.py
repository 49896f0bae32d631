"""Arrays, pictures and folders."""

import io

import numpy as np
import pytest
from numpy.lib import format as npy
from PIL import Image, ImageDraw

from gesturec import data
from gesturec.data import folders
from gesturec.errors import InputError
from gesturec.model import ArrayFrontEnd, FoilFrontEnd, Model, Network, Quantization, Reshape
from support.foil import FOIL, resembles

IMAGES = data.simulate_strokes(4, 1, seed=0).inputs(FOIL, FOIL.shape)
INK = (IMAGES[0, ..., 0] * 255).astype(np.uint8)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def natural_inputs(source):
    dataset = data.read(source)
    front_end, shape = data.front_end_for(dataset, FOIL)
    return front_end, dataset.inputs(front_end, shape)


@pytest.mark.parametrize(
    ("labels", "texts"),
    [
        ([7, 8, 9, 10], ("7", "8", "9", "10")),
        ([[7.0], [8.5], [9.0], [10.0]], ("7", "8.5", "9", "10")),
        ([b"null", b"NA", b"a", b"A"], ("null", "NA", "a", "A")),
    ],
)
def test_npz_labels_become_text(tmp_path, labels, texts):
    np.savez_compressed(tmp_path / "a.npz", X=IMAGES, y=labels)
    assert data.read(tmp_path / "a.npz").labels == texts


@pytest.mark.parametrize("saved", [IMAGES, IMAGES[..., 0] > 0, (IMAGES * 255).astype(">u2")])
def test_binary_arrays_of_the_foils_size_get_its_front_end(tmp_path, saved):
    np.save(tmp_path / "a.npy", saved)
    front_end, inputs = natural_inputs(tmp_path / "a.npy")
    assert front_end == FOIL
    np.testing.assert_array_equal(inputs, IMAGES)
    padded = data.read(tmp_path / "a.npy").inputs(FOIL, (13, 13, 1))
    np.testing.assert_array_equal(padded, np.pad(IMAGES, ((0, 0), (0, 0), (2, 2), (0, 0))))


def test_channels_first_arrays_are_transposed_and_other_shapes_refused():
    values = np.arange(2 * 3 * 5 * 6).reshape(2, 3, 5, 6)
    front_end, inputs = natural_inputs(values)
    np.testing.assert_array_equal(inputs, np.moveaxis(values, 1, 3))
    with pytest.raises(InputError, match=r"takes \(gestures, 3, 5, 6\)"):
        data.read(inputs).inputs(front_end, (5, 6, 3))


def test_a_model_that_came_as_int8_takes_int8_arrays_as_they_are():
    network = Network((1, 1, 3), [Reshape(shape=(1, 1, 3))], Quantization(0.25, 10))
    model = Model(ArrayFrontEnd((3,)), network)
    for dtype, expected in [(np.int8, [-100, 0, 5]), (np.float32, [-128, 10, 30])]:
        _, inputs = data.read_for(model, np.array([[-100, 0, 5]], dtype))
        assert model.quantize_inputs(inputs).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": IMAGES, "y": np.array([1, "a", None, 2], object)}, "pickled"),
        ({"images": IMAGES}, "holds images but no x"),
        ({"x": IMAGES, "y": np.eye(4)}, "give each one label"),
        ({"x": [[1, 2], [3, np.nan]]}, "gesture 1 holds NaN"),
        ({"x": [[1e300]]}, "infinity"),
        ({"x": np.zeros((0, 3))}, "no gestures"),
        ({"x": ["a"]}, "real numbers"),
    ],
)
def test_unusable_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        data.read(tmp_path / "a.npz")


def test_an_array_is_judged_by_its_header_before_it_is_loaded(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        npy.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
        )
    with pytest.raises(InputError, match="limit"):
        data.read(tmp_path / "a.npy")


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez_compressed)])
def test_a_cut_off_array_file_is_refused(tmp_path, name, save):
    file = io.BytesIO()
    save(file, IMAGES) if save is np.save else save(file, x=IMAGES)
    for size in range(1, file.tell(), 23):
        (tmp_path / name).write_bytes(file.getvalue()[:size])
        with pytest.raises(InputError, match="damaged"):
            data.read(tmp_path / name)


@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(INK),
        Image.fromarray(255 - INK).convert("RGB"),
        Image.fromarray(INK // 255),
        Image.fromarray(INK > 0),
        Image.fromarray(INK).convert("P"),
        Image.fromarray(INK.astype(np.uint16) * 257),
        Image.fromarray(np.dstack([0 * INK, INK])),
        Image.fromarray(np.dstack([np.full_like(INK, 255)] * 3 + [INK])),
    ],
    ids=lambda picture: picture.mode,
)
def test_pictures_of_the_foils_size_keep_their_ink_in_any_colours(tmp_path, picture):
    picture.save(tmp_path / "a.PNG")
    front_end, inputs = natural_inputs(tmp_path)
    assert front_end == FOIL
    np.testing.assert_array_equal(inputs, IMAGES[:1])


@pytest.mark.parametrize("pen", [1, 6])
def test_a_large_drawing_is_fitted_to_the_foil(tmp_path, pen):
    picture = Image.new("L", (400, 300), 255)
    ImageDraw.Draw(picture).line([(50, 20), (50, 150), (140, 150)], 0, pen)
    picture.save(tmp_path / "a.png")
    expected = np.zeros((13, 9))
    expected[:, 0] = expected[-1] = 1
    np.testing.assert_array_equal(natural_inputs(tmp_path)[1][0, ..., 0], expected)


@pytest.mark.parametrize(("side", "pen"), [(28, 2), (28, 4), (200, 1), (200, 22)])
def test_a_drawing_gives_the_image_of_its_strokes_whatever_the_pen(tmp_path, side, pen):
    strokes = [np.array([(1, 1), (8, 1), (3, 11)]), np.array([(2, 6), (9, 6)])]
    picture = Image.new("L", (side, side), 255)
    for stroke in strokes:
        ImageDraw.Draw(picture).line((stroke * side / 13).ravel().tolist(), 0, pen, "curve")
    picture.save(tmp_path / "a.png")
    (image,) = data.read(tmp_path).inputs(FOIL, FOIL.shape)
    assert resembles(image, *strokes)
    assert image.sum() <= 1.2 * data.Strokes.of([strokes]).images(FOIL).sum()


@pytest.mark.parametrize("size", [(0, 0), (1, 1), (2, 2), (30, 30), (1, 90)])
def test_a_blank_a_dot_or_a_blot_is_still_an_image(tmp_path, size):
    levels = np.zeros((100, 100), np.uint8)
    levels[: size[0], : size[1]] = 255
    Image.fromarray(levels).save(tmp_path / "a.png")
    assert data.read(tmp_path).inputs(FOIL, FOIL.shape).any() == any(size)


def test_arrays_that_look_inverted_are_pointed_out(capsys):
    data.read(1 - IMAGES).inputs(FOIL, FOIL.shape)
    assert "invert them" in capsys.readouterr().err


def test_small_grey_pictures_keep_their_levels(tmp_path):
    levels = np.arange(0, 256, 4, np.uint8).reshape(8, 8)
    Image.fromarray(levels).save(tmp_path / "a.png")
    front_end, inputs = natural_inputs(tmp_path)
    assert front_end == ArrayFrontEnd((8, 8, 1))
    np.testing.assert_allclose(inputs[0, ..., 0], levels / 255, rtol=1e-6)


def test_a_folder_is_read_in_sorted_order_past_stray_files(tmp_path):
    sounds = ["NA/ann-1.wav", "NA/bob-2-x.WAV", "a/ann-10.wav", "a/ann-2.wav"]
    strays = [
        "a/._ann-2.wav",
        "a/Thumbs.db",
        "a/plot.png",
        "notes.txt",
        "__MACOSX/a-1.wav",
        "b.wav",
    ]
    touch(tmp_path, *reversed(sounds), *strays)
    dataset = data.read(tmp_path)
    assert dataset.sounds == tuple(tmp_path / name for name in sounds)
    assert (dataset.labels, dataset.users) == (("NA", "NA", "a", "a"), ("ann", "bob", "ann", "ann"))
    assert data.read(tmp_path / "NA").labels is None


def test_a_file_named_after_its_label_names_no_person(tmp_path):
    touch(tmp_path, "up/up-1.png", "down/down-1.png")
    assert data.read(tmp_path).users is None


def test_unusable_folders_and_pictures_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no PNG or WAV"):
        data.read(tmp_path)
    touch(tmp_path, "a/1.png", "a/2.png", "b/3.png")
    with pytest.raises(InputError, match=r"1\.png is not a readable picture"):
        natural_inputs(tmp_path)
    with pytest.raises(InputError, match="direction"):
        data.read(tmp_path).inputs(FoilFrontEnd(directions=True), (13, 9, 4))
    monkeypatch.setattr(folders, "MAX_FILES", 2)
    with pytest.raises(InputError, match="limit"):
        data.read(tmp_path)
