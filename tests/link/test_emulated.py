"""The cross-compiled firmware on the emulated chip, through the same calls as a real board."""

import struct
from dataclasses import replace
from queue import Queue
from threading import Event, Thread

import numpy as np
import pytest

import gesturec
from gesturec import data
from gesturec.deployment import Deployment
from gesturec.link.connection import connect
from gesturec.link.enrolment import Examples, RemoteStore, prototype, teach
from gesturec.model import Classifier, FoilFrontEnd, Model, SoundFrontEnd, save
from gesturec.target.emulator import open_emulated
from gesturec.target.firmware import build_firmware
from gesturec.target.symbols import Symbols
from support.boards import NoisyLine
from support.networks import Builder, random_inputs
from support.programs import gesturec as run_command
from support.programs import gesturec_json

FOIL = FoilFrontEnd()
DEPLOYMENT = Deployment.of()
STROKES = data.simulate_strokes(3, 1, 0)


@pytest.fixture(scope="module")
def small():
    builder = Builder(FOIL.shape, binary=True).dense(12, activation="relu").dense(19)
    return Model(FOIL, builder.network, builder.classifier(4, "l1"))


@pytest.fixture(scope="module")
def firmware(small):
    return build_firmware(small, DEPLOYMENT)


@pytest.fixture
def port(firmware):
    return open_emulated(firmware.elf, DEPLOYMENT.board)


def test_the_command_builds_emulates_and_reports(small):
    save(small, "model.safetensors")
    np.save("inputs.npy", random_inputs(small.network, 50))
    result = gesturec_json("verify", "model.safetensors", "inputs.npy", "--junit", "junit.xml")
    assert (result["checked"], result["mismatches"], result["retries"]) == (50, 0, 0)
    assert (result["device"], result["clock_hz"]) == ("emulated s32k142", 80_000_000)
    assert 0 < result["cycles_mean"] <= result["cycles"] < result["answer_cycles"]
    assert 0 < result["front_end_load"] < 1
    assert 100 < result["stack_bytes"] < 2000


def test_the_commands_that_need_a_port_work_on_a_served_board(small):
    served, stop = Queue(), Event()
    options = {"play": STROKES, "loop": True, "ready": served.put, "stop": stop}
    server = Thread(target=gesturec.emulate, args=(small,), kwargs=options)
    server.start()
    try:
        port = ("--port", served.get(timeout=120).url)
        drawn = run_command("monitor", *port, "--count", 1).stdout.strip("\n").splitlines()
        recorded = gesturec_json("record", *port, "-o", "raw.csv", "--label", "x", "--count", 2)
        teach(small, port[1], {"wave": Examples(random_inputs(small.network, 3), 1234)})
        listed = run_command("gestures", *port, "--follow").stdout
    finally:
        stop.set()
        server.join()
    assert len(drawn) == FOIL.rows
    assert "".join(drawn).count("##") >= FOIL.columns
    assert "ms (modelled)" in drawn[1]
    assert recorded["gestures"] == 2
    assert data.read("raw.csv").labels == ("x", "x")
    assert listed.splitlines()[1].split() == ["wave", "3", "1,234"]
    assert "1 of 64 places are taken. Drift following is on." in listed


def test_a_missing_port_exits_with_3(small):
    save(small, "model.safetensors")
    done = run_command("verify", "model.safetensors", "--port", "no-such-port", status=3)
    assert "cannot open the serial port no-such-port" in done.stderr


def test_one_flipped_weight_in_the_firmware_fails_verify(small, firmware, monkeypatch):
    from typer.testing import CliRunner

    from gesturec.cli import application

    last = firmware.program.steps[-1]
    address = Symbols(firmware.elf).find(f"{last.symbol}_weights")
    at = firmware.elf.index(firmware.image.content[address : address + 32]) + 16
    elf = firmware.elf[:at] + struct.pack("B", firmware.elf[at] ^ 0x40) + firmware.elf[at + 1 :]
    result = gesturec.verify(small, port=open_emulated(elf, DEPLOYMENT.board), raw=0)
    assert result.mismatches > 0
    assert result.checks[0].first_mismatch.layers == last.layers

    monkeypatch.setattr(
        "gesturec.target.firmware.build_firmware", lambda *_: replace(firmware, elf=elf)
    )
    save(small, "model.safetensors")
    done = CliRunner().invoke(application(), ["verify", "model.safetensors", "--raw", "0"])
    assert done.exception.exit_status == 1
    assert "layer 1 (dense), element" in str(done.exception)


def test_a_noisy_line_and_resets_change_no_answer(small, port):
    line = NoisyLine(port, 0.01, reset=port.chip.reset, writes_between_resets=100)
    result = gesturec.verify(small, random_inputs(small.network, 200), port=line, raw=0)
    assert (result.checked, result.mismatches) == (200, 0)
    assert result.retries > 50
    assert result.resets > 0


def test_sound_and_the_longest_enrolled_vectors_fit_the_default_board():
    front_end = SoundFrontEnd()
    network = Builder(front_end.shape).max_pool(8).dense(128).network
    model = Model(front_end, replace(network, input=front_end.quantization))
    assert gesturec.verify(model, raw=0).mismatches == 0


def test_recording_at_the_real_baud_rate_loses_no_scan(firmware):
    scans, _ = data.simulate_scans(STROKES.strokes.select(np.arange(1)), FOIL, 0)
    scans = np.vstack([scans[:100]] * 2 + [scans])
    port = open_emulated(firmware.elf, DEPLOYMENT.board, scans=scans, byte_by_byte=True)
    assert gesturec.record("raw.csv", port=port, count=1).lost_scans == 0
    recorded, end = data.read("raw.csv").recording.scans, data.trace(scans, FOIL).ends[0] + 1
    first = (scans == recorded[-1]).all(axis=1).argmax() + 1 - len(recorded)
    assert 0 <= first < 100
    assert first + len(recorded) >= end
    assert np.array_equal(recorded, scans[first : first + len(recorded)])


def test_monitor_shows_what_is_drawn_on_the_foil(small, firmware):
    scans, _ = data.simulate_scans(STROKES.strokes, FOIL, 0)
    port = open_emulated(firmware.elf, DEPLOYMENT.board, scans=scans)
    seen = gesturec.monitor(port=port, count=3).gestures
    images = np.int8([gesture.image for gesture in seen])[..., None]
    classes = small.classifier.classify(small.network.run(images))
    assert [gesture.name for gesture in seen] == list(map(small.classifier.name_of, classes))
    assert np.mean(images == data.trace(scans, FOIL).strokes.images(FOIL, FOIL.shape)) > 0.97


@pytest.mark.parametrize("cut_at", [1, 17, 24, 40, 41])
def test_enrolment_outlasts_a_power_cut_and_answers_as_the_host_does(small, port, cut_at):
    inputs = random_inputs(small.network, 60, seed=2)
    port.chip.data_flash.cut_power_at(cut_at)
    taught = {"a": Examples(inputs[[0, 0]], 100), "b": Examples(inputs[[1, 1, 2]], 2000)}
    assert [one.examples for one in teach(small, port, taught, refine=True)] == [2, 3]
    assert port.chip.resets == 1
    port.chip.power_cycle()

    own, outputs = small.classifier, small.network.run(inputs)
    prototypes = np.vstack([own.prototypes, outputs[0], prototype(outputs[[1, 1, 2]])])
    limits = np.int32([*own.max_distances, 100, 2000])
    found = Classifier((*own.names, "a", "b"), prototypes, (), "l1", limits)
    nearest = found.distances(outputs).argmin(axis=1)
    classes = np.where(nearest < 4, own.classify(outputs), found.classify(outputs))
    assert {-1, 4, 5} <= set(classes)
    with connect(port) as connection:
        assert RemoteStore(connection).recognise(small, inputs) == list(map(found.name_of, classes))
