import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import gesturec
from gesturec import CheckFailed, GesturecError, InputError
from gesturec.convert.readers import MAX_FILE_BYTES
from gesturec.data import simulate_strokes
from gesturec.model import FoilFrontEnd, load
from support import programs
from support.foreign import imported, normal, real_outputs
from support.foreign_torch import build, run, save_onnx
from support.networks import gesture_model


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_from_onnx_to_the_board_and_out_again(tmp_path):
    shape, module = build("pre-activation residual")
    save_onnx(module, shape, tmp_path / "net.onnx")
    np.save(tmp_path / "x.npy", normal(40, shape))
    arguments = ("import", "net.onnx", "-o", "m.safetensors", "--data", "x.npy")
    assert "RMS error against float" in programs.gesturec(*arguments, cwd=tmp_path).stdout
    check = gesturec.verify(tmp_path / "m.safetensors", tmp_path / "x.npy")
    assert (check.checked, check.mismatches) == (40, 0)
    programs.gesturec("export", "m.safetensors", "-o", "out.tflite", cwd=tmp_path)
    result = programs.gesturec_json("import", "out.tflite", "-o", "again.safetensors", cwd=tmp_path)
    assert (result["numbers"], result["loss"], result["classes"]) == ("kept", None, ["0", "1", "2"])


def test_files_are_read_without_the_heavy_frameworks(tmp_path):
    gesturec.export(gesture_model(), tmp_path / "m.tflite")
    code = "import gesturec, sys; gesturec.import_model('m.tflite', 'm'); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "tflite" in done.stdout.split()
    assert not {"torch", "tensorflow", "keras"} & set(done.stdout.split())


@pytest.mark.parametrize(
    ("shape", "image", "first"),
    [
        ((1, 13, 9), (13, 9), lambda: nn.Conv2d(1, 2, 3)),
        ((1, 17, 15), (17, 15), lambda: nn.Conv2d(1, 2, 3)),
        ((13, 9), (13, 9), lambda: nn.Conv1d(13, 4, 3)),
        ((169,), (13, 13), nn.Identity),
        ((1, 13, 13), (13, 13), lambda: nn.AvgPool2d(2)),
    ],
)
def test_strokes_give_the_foil_front_end_with_the_image_centred(shape, image, first, tmp_path):
    module = nn.Sequential(first(), nn.ReLU(), nn.Flatten(), nn.LazyLinear(5))
    strokes = simulate_strokes(60, 3, seed=0)
    drawn = strokes.inputs(FoilFrontEnd(), (13, 9, 1))[..., 0]
    margins = [
        (0, 0),
        *(((side - own) // 2,) * 2 for side, own in zip(image, (13, 9), strict=True)),
    ]
    expected = run(module, np.pad(drawn, margins).reshape(60, *shape))
    _, model = imported(save_onnx(module, shape, tmp_path / "m.onnx"), tmp_path, strokes)
    assert model.front_end == FoilFrontEnd()
    assert np.abs(real_outputs(model, strokes) - expected).max() < 0.05 * np.abs(expected).max()


def test_a_module_for_strokes_needs_no_input_shape(tmp_path):
    module = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(242, 9))
    result, model = imported(module, tmp_path, simulate_strokes(30, 3, seed=0))
    assert result.input_shape == (1, 13, 13) and model.network.binary_input


def test_uneven_channels_are_evened_out(tmp_path):
    module = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4))
    spread = torch.logspace(-2, 2, 16)
    module[0].weight.data *= spread[:, None]
    module[0].bias.data *= spread
    module[2].weight.data /= spread
    result, _ = imported(module, tmp_path, normal(300, (8,)), quantization="power-of-two")
    assert result.loss.relative_error < 0.03


def test_a_global_mean_gets_a_scale_of_its_own_when_it_needs_one(tmp_path):
    module = nn.Sequential(nn.Conv2d(1, 4, 3, bias=False), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    result, _ = imported(module, tmp_path, normal(100, (1, 20, 20)))
    assert result.layers == ["conv", "depthwise"] and result.loss.relative_error < 0.04


def test_hopeless_scores_do_not_blunt_the_close_ones(tmp_path):
    module = nn.Linear(8, 4)
    module.bias.data[0] = -300
    inputs = normal(500, (8,))
    result, model = imported(module, tmp_path, inputs)
    classes = np.array(gesturec.predict(model, inputs).predictions, int)
    assert np.mean(classes == run(module, inputs).argmax(axis=1)) == result.loss.agreement > 0.94


@pytest.mark.parametrize(("outputs", "classes"), [(1, 0), (3, 3), (6, 0)])
def test_only_scores_name_classes(outputs, classes, tmp_path):
    assert len(imported(nn.Linear(6, outputs), tmp_path, normal(9, (6,)))[0].classes) == classes


def test_a_model_is_refused_by_its_figures_or_sent_to_a_roomier_board(tmp_path):
    module, inputs = nn.Linear(1000, 300), normal(8, (1000,))
    with pytest.raises(CheckFailed, match=r"needs at least 3\d\d,\d+ bytes of flash.*S32K142 has"):
        imported(module, tmp_path, inputs, board="s32k142")
    assert not list(tmp_path.iterdir())
    assert imported(module, tmp_path, inputs)[0].board == "s32k144"
    with pytest.raises(CheckFailed, match="--max-weights"):
        imported(module, tmp_path, inputs, max_weights="6kB")


def test_float_needs_data_of_the_right_shape(tmp_path):
    shape, module = build("flatten order")
    path = save_onnx(module, shape, tmp_path / "m.onnx")
    for data, message in [
        (None, r"--data.*\(N, 2, 3, 5\)"),
        (normal(5, (3, 5, 2)), "reshape or transpose"),
        (np.zeros((5, *shape)), "all zeros"),
        (simulate_strokes(9, 1, seed=0), "one-channel image"),
    ]:
        with pytest.raises(InputError, match=message):
            imported(path, tmp_path, data)
    with pytest.raises(InputError, match="overwrite"):
        gesturec.import_model(path, path, data=normal(5, shape))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.onnx", b"", "is empty"),
        ("m.onnx", b"version https://git-lfs", "not an ONNX, Keras or TFLite model"),
        ("m.keras", b"PK\x03\x04", "damaged"),
        ("m.h5", b"\x89HDF\r\n\x1a\n" + bytes(40), "damaged"),
        ("m.pt", b"\x80\x04.", "can run code"),
    ],
)
def test_a_file_that_is_no_model(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        imported(tmp_path / name, tmp_path)


def test_a_missing_or_vast_file(tmp_path):
    with pytest.raises(InputError, match="there is no file"):
        imported(tmp_path / "m.onnx", tmp_path)
    (tmp_path / "m.onnx").touch()
    os.truncate(tmp_path / "m.onnx", MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        imported(tmp_path / "m.onnx", tmp_path)


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
def test_damage_gives_an_error_or_a_sound_model_and_loses_nothing(suffix, tmp_path):
    path = gesturec.export(gesture_model(), tmp_path / f"m{suffix}").file
    content, rng = path.read_bytes(), np.random.default_rng(0)
    output = imported(path, tmp_path)[0].model
    refused = 0
    for trial in range(40):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(len(content), size=4)] = rng.integers(256, size=4)
        path.write_bytes(
            damaged.tobytes() if trial % 4 else content[: rng.integers(len(content) // 2)]
        )
        try:
            imported(path, tmp_path)
        except GesturecError:
            refused += 1
        load(output)
    assert refused >= 10
