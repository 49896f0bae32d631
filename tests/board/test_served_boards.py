"""The firmware behind a real port: served by `emulate`, and under QEMU."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from queue import Queue
from threading import Event, Thread

import numpy as np
import pytest
import serial

import gesturec
from gesturec import InputError, data
from gesturec.link.connection import connect
from gesturec.link.inference import RemoteModel
from gesturec.model import ArrayFrontEnd, FoilFrontEnd, Model, save
from support.emulated import Exerciser, linked
from support.networks import gesture_model, random_inputs
from support.programs import gesturec as command_line
from support.programs import need

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a pty or SIGINT")
MODEL = gesture_model()


@contextmanager
def started(*command):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def served(firmware, **options):
    ports, stop = Queue(), Event()
    thread = Thread(
        target=gesturec.emulate,
        args=[firmware],
        kwargs=options | {"ready": ports.put, "stop": stop},
    )
    thread.start()
    try:
        yield ports.get(timeout=120)
    finally:
        stop.set()
        thread.join()


@contextmanager
def under_qemu(elf):
    machine = "-M mps2-an386 -display none -monitor none -serial pty -kernel"
    with started(need("qemu-system-arm"), *machine.split(), elf) as qemu:
        pty = re.search(r"/dev/\S+", qemu.stdout.readline())[0]
        with serial.Serial(pty, timeout=60) as port:
            yield port


def assert_runs_the_model(port):
    inputs = random_inputs(MODEL.network, 20)
    with connect(port, patience=60) as connection:
        assert connection.identity.emulated
        answers = RemoteModel(connection, MODEL).run(inputs)
    assert np.array_equal(answers.outputs, MODEL.network.run(inputs).reshape(20, -1))


@posix_only
def test_clients_come_and_go_on_both_ports_until_ctrl_c(tmp_path):
    model = save(MODEL, tmp_path / "model.safetensors")
    with started(sys.executable, "-m", "gesturec", "emulate", model, "--json") as process:
        ports = json.loads(process.stdout.readline())
        assert ports["url"].startswith("socket://127.0.0.1:")
        for port in (ports["url"], ports["pty"], ports["url"], ports["pty"]):
            assert_runs_the_model(port)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (130, "")
    assert "Traceback" not in errors


def test_a_played_recording_is_named_on_any_terminal(tmp_path):
    model = Model(
        FoilFrontEnd(), MODEL.network, replace(MODEL.classifier, max_distances=None, min_peak=0)
    )
    recording = data.simulate_recording(data.simulate_strokes(1, 1, 0), model.front_end, 0)
    (expected,) = gesturec.predict(model, recording).predictions
    built = gesturec.build(model, tmp_path).files[0]
    with (
        served(built, play=recording, loop=True) as ports,
        serial.serial_for_url(ports.url, timeout=60) as port,
    ):
        assert port.readline().strip(b"\0\r\n").decode() == expected


def test_what_cannot_be_served_is_refused(tmp_path):
    strokes = data.simulate_strokes(1, 1, 0)
    with pytest.raises(InputError, match="does not read one"):
        gesturec.emulate(Model(ArrayFrontEnd((13, 9, 1)), MODEL.network), play=strokes, seconds=0)
    with pytest.raises(InputError, match="5x6 foil, and the model reads 9x13"):
        other = data.simulate_recording(strokes, FoilFrontEnd(5, 6), 0)
        gesturec.emulate(MODEL, play=other, seconds=0)
    with pytest.raises(InputError, match="ADC ends at 1023"):
        strong = data.simulate_recording(strokes, FoilFrontEnd(touch_counts=600), 0)
        gesturec.emulate(MODEL, play=strong, seconds=0)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="listen"):
        gesturec.emulate(MODEL, tcp_port=taken.getsockname()[1], seconds=0)
    binary = gesturec.build(MODEL, tmp_path).files[1]
    assert "give the .elf" in command_line("emulate", binary, status=2).stderr


@posix_only
@pytest.mark.parametrize("cc", [None, "zig"])
def test_the_same_application_verifies_under_qemu(tmp_path, cc):
    elf = gesturec.build(MODEL, tmp_path, board="mps2-an386", cc=cc).files[0]
    with under_qemu(elf) as port:
        assert_runs_the_model(port)
        raw = 0 if cc else 1
        result = gesturec.verify(MODEL, port=port, board="mps2-an386", raw=raw, save=tmp_path)
    assert (result.mismatches, result.emulated) == (0, True)
    assert result.checked > 0
    assert result.cycles > 0


@posix_only
def test_qemu_and_the_emulator_agree_on_the_drivers(tmp_path):
    def transcript(exerciser):
        return [
            exerciser.facts()[:3],
            exerciser.ask("b", 50_000, 200, 204, bytes(range(200))),
            len(exerciser.ask("s", 20, reply=40)),
            [exerciser.word("p", 8, value) for value in (1, 2)],
            exerciser.read_flash(0, 24),
            exerciser.word("e", 0),
            exerciser.read_flash(8, 8),
        ]

    elf = tmp_path / "exerciser.elf"
    elf.write_bytes(linked(board="mps2-an386"))
    with under_qemu(elf) as port:
        assert transcript(Exerciser(port=port)) == transcript(Exerciser("mps2-an386"))
