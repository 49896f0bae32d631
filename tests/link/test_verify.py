from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import gesturec
from gesturec import InputError, MissingTool, data
from gesturec.data import sound
from gesturec.link.edge_cases import edge_inputs
from gesturec.model import ArrayFrontEnd, FoilFrontEnd, Model, SoundFrontEnd, digest
from support.boards import HostBoard, NoisyLine
from support.networks import Builder

STROKES = data.simulate_strokes(30, 3, 0)


def replacing(name, old, new):
    def edit(files):
        assert old in files[name]
        return files | {name: files[name].replace(old, new)}

    return edit


def posing_as(model, impostor):
    """A board that runs `impostor`, and gives the hash of `model`."""
    claim = "".join(f"\\x{byte:02x}" for byte in digest(model))
    return HostBoard(impostor, edit=replacing("app/session.c", "gesture_digest", f'"{claim}"'))


def with_flipped_weight(model, index):
    layers = list(model.network.layers)
    weights = layers[index].weights.copy()
    weights.flat[np.abs(weights).argmax()] ^= 64
    layers[index] = replace(layers[index], weights=weights)
    return replace(model, network=replace(model.network, layers=layers))


def test_a_right_board_passes_every_kind_of_check(board, model):
    result = gesturec.verify(model, STROKES, port=board, junit="junit.xml", raw=2)
    inputs = model.quantize_inputs(STROKES.inputs(model.front_end, model.network.input_shape))
    assert (result.checked, result.mismatches, result.device) == (30, 0, "emulated host")
    assert np.array_equal(result.outputs, model.network.run(inputs))
    assert np.array_equal(result.classes, model.classifier.classify(result.outputs))
    assert result.raw_scans > 1000
    assert result.answer_cycles is not None

    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("7", "0", "0")
    names = [case.get("name") for case in suite.iter("testcase")]
    assert names[:4] == ["edge cases", "gestures", "raw: gesture 0", "raw: gesture 1"]


def test_a_recordings_own_scans_are_sent(board, model):
    recorded = data.simulate_recording(STROKES.select([0, 1]), model.front_end, 1)
    result = gesturec.verify(model, recorded, port=NoisyLine(board, 0.002), raw=5)
    assert (result.checked, result.mismatches, len(result.checks)) == (2, 0, 7)


def test_without_data_the_edge_cases_are_what_is_checked(board, model):
    result = gesturec.verify(model, port=board)
    assert result.checked == result.edge_cases > 50


def test_no_gestures_is_not_a_pass(board, model):
    with pytest.raises(InputError, match="no gestures"):
        gesturec.verify(model, STROKES.select([]), port=board)


def test_junit_never_replaces_the_data_or_the_model(board, model, tmp_path):
    given = tmp_path / "gestures.csv"
    given.write_text(text := data.stroke_csv(STROKES))
    for junit in (given, tmp_path):
        with pytest.raises(InputError, match="not a JUnit report"):
            gesturec.verify(model, given, port=board, junit=junit)
    assert given.read_text() == text


def test_a_dead_port_replaces_an_earlier_pass_in_junit(board, model):
    gesturec.verify(model, port=board, junit="junit.xml", raw=0)
    with pytest.raises(MissingTool):
        gesturec.verify(model, port="no <such> \1port", junit="junit.xml")
    assert "no <such>" in ElementTree.parse("junit.xml").find(".//error").get("message")


@pytest.mark.parametrize("index", [0, 3])
def test_a_wrong_weight_is_traced_to_its_layer_and_element(model, index):
    wrong = with_flipped_weight(model, index)
    board = posing_as(model, wrong)
    result = gesturec.verify(model, port=board, junit="junit.xml", save="out", board="mps2-an386")
    first = result.checks[0].first_mismatch
    assert index in first.layers
    assert f"layer {index} ({model.network.layers[index].kind})" in first.description

    saved = model.quantize_inputs(np.load(first.saved))
    assert np.array_equal(saved[0], edge_inputs(model.network)[first.index])
    right, found = (one.network.trace(saved)[first.layers[-1] + 1][0] for one in (model, wrong))
    assert first.element == tuple(np.argwhere(right != found)[0])
    assert first.description in ElementTree.parse("junit.xml").find(".//failure").get("message")
    assert gesturec.verify(model, first.saved, port=board, raw=0).checks[1].mismatches == 1


def test_a_wrong_prototype_is_traced_to_the_classifier(model):
    classifier = replace(model.classifier, prototypes=model.classifier.prototypes[::-1].copy())
    result = gesturec.verify(model, port=posing_as(model, replace(model, classifier=classifier)))
    assert "the classifier" in result.checks[0].first_mismatch.description


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("&image, input);", "&image, input); input[20] ^= 1;", "image, element [2, 2, 0]"),
        ("== FOIL_GESTURE", "== FOIL_DISCARDED", "only the host ends a gesture"),
    ],
)
def test_a_wrong_front_end_fails_only_the_raw_checks(model, old, new, cause):
    board = HostBoard(model, edit=replacing("app/sensor.c", old, new))
    _, gestures, raw, *_ = gesturec.verify(model, STROKES, port=board).checks
    assert (gestures.mismatches, raw.mismatches) == (0, 1)
    assert cause in raw.first_mismatch.description
    assert len(data.read(raw.first_mismatch.saved)) == 1


def test_large_inputs_and_outputs_travel_in_pieces_and_are_saved_as_given():
    builder = Builder((96, 96, 3), linear=True).conv(2, (1, 1), stride=(8, 8))
    model = Model(ArrayFrontEnd((3, 96, 96), (1, 2, 0)), builder.network)
    board = HostBoard(model)
    assert gesturec.verify(model, port=NoisyLine(board, 0.0002)).mismatches == 0

    other = with_flipped_weight(model, 0)
    first = gesturec.verify(model, port=posing_as(model, other)).checks[0].first_mismatch
    assert np.load(first.saved).shape == (1, 3, 96, 96)
    again = model.quantize_inputs(data.read_for(model, first.saved)[1])
    assert np.array_equal(again[0], edge_inputs(model.network)[first.index])


def test_the_largest_foil_with_directions():
    foil = FoilFrontEnd(32, 32, directions=True)
    model = Model(foil, Builder(foil.shape, binary=True).max_pool(4).dense(4).network)
    result = gesturec.verify(model, STROKES, port=HostBoard(model))
    assert (result.mismatches, result.answer_cycles is None) == (0, False)


def test_sound_goes_through_the_boards_front_end(tmp_path):
    import soundfile

    front_end = SoundFrontEnd()
    network = Builder(front_end.shape).max_pool(4).dense(8).network
    model = Model(front_end, replace(network, input=front_end.quantization))
    samples = sound.simulate_audio(front_end, seed=1)
    (heard,) = sound.SoundStream(front_end).feed(samples)
    (tmp_path / "sounds").mkdir()
    # Cut short, so that only the end of the recording ends the gesture.
    soundfile.write("sounds/a.wav", samples[: heard.reported - 2000], front_end.sample_rate_hz)
    assert gesturec.verify(model, "sounds", port=HostBoard(model)).mismatches == 0

    spoilt = replacing("app/sensor.c", "&state, input);", "&state, input); input[0] ^= 1;")
    checks = gesturec.verify(model, "sounds", port=HostBoard(model, edit=spoilt)).checks
    assert [check.mismatches > 0 for check in checks] == [False, False, True, True]
    saved, rate = soundfile.read(checks[2].first_mismatch.saved, dtype="int16")
    assert rate == front_end.sample_rate_hz
    assert np.array_equal(saved, samples[: len(saved)])
