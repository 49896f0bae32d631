"""`flash`, against stand-ins for the drive and for the probes' programs."""

import json
import os
import sys
from types import SimpleNamespace

import psutil
import pytest

import gesturec
from gesturec import CheckFailed, InputError, MissingTool
from gesturec.target import programmers
from gesturec.target.image import Image
from support.emulated import linked
from support.networks import gesture_model
from support.programs import gesturec as command_line

STAND_IN = """
import json, pathlib, sys, time
files = {path.name: path.read_text() for path in pathlib.Path().iterdir()}
with open(sys.argv[1], "a") as log:
    print(json.dumps([sys.argv[2:], files]), file=log)
"""


class Bench:
    """A machine whose only drives and programs are those that a test adds."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.log, self.mounted = folder, folder / "log", []
        self.image = Image.parse(linked(), ".elf")
        self.file = folder / "my firmware.bin"
        self.file.write_bytes(self.image.content)
        self.log.touch()
        monkeypatch.setenv("PATH", str(folder))
        monkeypatch.setattr(psutil, "disk_partitions", lambda: self.mounted)

    def install(self, name, then=""):
        script = self.folder / f"{name}-stand-in.py"
        script.write_text(STAND_IN + then)
        run = f'"{sys.executable}" "{script}" "{self.log}"'
        launcher = self.folder / (f"{name}.cmd" if os.name == "nt" else name)
        launcher.write_text(f"@{run} %*" if os.name == "nt" else f'#!/bin/sh\nexec {run} "$@"')
        launcher.chmod(0o755)

    def mount(self, name):
        (self.folder / name).mkdir()
        self.mounted.append(SimpleNamespace(mountpoint=str(self.folder / name)))
        return self.folder / name

    def calls(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    return Bench(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("program", "route", "lines"),
    [
        (
            "JLinkExe",
            "jlink",
            [
                "-device S32K142 -if SWD -speed 4000 -NoGui 1 -ExitOnError 1 "
                "-CommandFile flash.jlink -USB 42"
            ],
        ),
        (
            "probe-rs",
            "probe-rs",
            [
                "download --chip S32K142HAxxxLLx --binary-format hex --verify firmware.hex "
                "--probe 42",
                "reset --chip S32K142HAxxxLLx --probe 42",
            ],
        ),
        (
            "pyocd",
            "pyocd",
            ["load --target s32k142haxxxllx --no-wait --erase sector firmware.hex --uid 42"],
        ),
    ],
)
def test_an_installed_programmer_gets_the_checked_bytes(bench, program, route, lines):
    bench.install(program)
    result = gesturec.flash(bench.file, probe="42")
    assert (result.route, result.confirmed) == (route, True)
    assert [" ".join(arguments) for arguments, _ in bench.calls()] == lines
    files = bench.calls()[0][1]
    assert Image.parse(files["firmware.hex"].encode(), ".hex").content == bench.image.content
    assert "loadfile firmware.hex\n" in files["flash.jlink"]


def test_the_boards_own_drive_comes_first(bench):
    bench.install("pyocd")
    others, drive = (
        [bench.mount("USB STICK"), bench.mount("EVB-S32K144")],
        bench.mount("EVB-S32K142"),
    )
    result = gesturec.flash(bench.file)
    assert (result.route, result.confirmed) == ("opensda", False)
    assert Image.read(drive / "firmware.srec").content == bench.image.content
    assert not bench.calls()
    assert not any(any(other.iterdir()) for other in others)
    bench.mount("EVB-S32K1421")
    with pytest.raises(InputError, match="choose a board with --drive"):
        gesturec.flash(bench.file)


def test_a_model_and_its_build_folder_flash_the_same_image(tmp_path):
    built = gesturec.build(gesture_model(), tmp_path / "built").files[-1]
    for source in (gesture_model(), built.parent):
        gesturec.flash(source, drive=tmp_path)
        assert (tmp_path / "firmware.srec").read_bytes() == built.read_bytes()
        (tmp_path / "firmware.srec").unlink()


@pytest.mark.parametrize("suffix", [".elf", ".bin", ".hex", ".srec"])
@pytest.mark.parametrize("via", ["opensda", "jlink", "probe-rs", "pyocd"])
def test_no_route_takes_an_image_that_would_lock_the_part(bench, via, suffix):
    drive = bench.mount("EVB-S32K142")
    for program in ("JLinkExe", "probe-rs", "pyocd"):
        bench.install(program)
    safe = b"\xff" * 12 + b"\xfe\xff\xff\xff"
    elf = linked().replace(safe, safe.replace(b"\xfe", b"\xef"))
    path = bench.file.with_suffix(suffix)
    path.write_bytes(elf if suffix == ".elf" else Image.parse(elf, ".elf").encode(suffix))
    with pytest.raises(CheckFailed, match="lock the part for good"):
        gesturec.flash(path, via=via)
    assert not bench.calls()
    assert not any(drive.iterdir())


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("sys.exit('no power')", "It said:\nno power"),
        ("print('Connecting to J-Link via USB...FAILED')", "could not flash"),
        ("time.sleep(60)", "did not finish"),
    ],
)
def test_a_programmer_that_fails_is_no_success(bench, monkeypatch, behaviour, message):
    if "sleep" in behaviour:
        monkeypatch.setattr(programmers, "TIMEOUT_SECONDS", 0.3)
    bench.install("JLinkExe", behaviour)
    with pytest.raises(MissingTool, match=message):
        gesturec.flash(bench.file)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, MissingTool, "no way to flash s32k142.*--drive.*J-Link.*probe-rs.*pyOCD"),
        ({"via": "pyocd"}, MissingTool, "pyocd is not on the PATH"),
        ({"via": "opensda"}, MissingTool, "no OpenSDA drive"),
        ({"drive": "unplugged"}, MissingTool, "cannot write"),
        ({"via": "openocd"}, InputError, "no route"),
        ({"via": "jlink", "drive": "."}, InputError, "--drive is for"),
        ({"probe": "--erase"}, InputError, "not a probe's serial number"),
    ],
)
def test_a_missing_route_says_what_to_do(bench, options, error, message):
    with pytest.raises(error, match=message):
        gesturec.flash(bench.file, **options)


def test_the_command_exits_with_the_designed_statuses(bench):
    drive = bench.mount("drive")
    done = command_line("flash", bench.file, "--drive", drive, "--json")
    assert json.loads(done.stdout)["through"] == str(drive / "firmware.srec")
    command_line("flash", bench.file, "--via", "pyocd", status=3)
    command_line("flash", bench.folder / "absent.hex", "--drive", drive, status=2)
    bench.file.write_bytes(bytes(4096))
    command_line("flash", bench.file, "--drive", drive, status=1)
