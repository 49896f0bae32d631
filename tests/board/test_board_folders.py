"""A user's own board, in a folder outside the package."""

import re
import shutil
import struct
from dataclasses import replace

import pytest

import gesturec
from gesturec import CheckFailed, InputError, MissingTool
from gesturec.board import BUILT_IN, built_in_boards, load_board
from gesturec.deployment import Deployment
from gesturec.model import Model, SoundFrontEnd
from gesturec.target.emulator import open_emulated
from gesturec.target.firmware import build_firmware
from support.emulated import Exerciser
from support.networks import Builder, gesture_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUILT_IN / "s32k142", tmp_path / "My Board (ü)")


def edit(path, *pairs):
    text = path.read_text()
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


@pytest.mark.parametrize("board", built_in_boards())
def test_every_built_in_board_verifies_without_a_port(board, tmp_path):
    result = gesturec.verify(gesture_model(), board=board, raw=0, save=tmp_path)
    assert (result.mismatches, result.emulated) == (0, True)
    assert result.checked > 0
    assert board in result.device


def test_a_sound_model_fits_the_s32k142_beside_its_front_end(tmp_path):
    sound = SoundFrontEnd()
    builder = Builder(sound.shape).conv(8, stride=(2, 2)).conv(16, stride=(2, 2)).dense(16)
    model = Model(sound, replace(builder.network, input=sound.quantization))
    assert gesturec.verify(model, raw=0, save=tmp_path).mismatches == 0


def test_other_pins_crystal_and_baud_need_only_board_toml(folder, tmp_path):
    edit(
        folder / "board.toml",
        ("uart = 1", "uart = 0"),
        ("PTC6", "PTB0"),
        ("PTC7", "PTB1"),
        ("PTE6", "PTD8"),
        ("8_000_000", "40_000_000"),
        ("115_200", "460_800"),
    )
    result = gesturec.verify(gesture_model(), board=folder, raw=0, save=tmp_path)
    assert (result.mismatches, result.clock_hz) == (0, 80_000_000)
    assert "My_Board" in result.device
    elf = build_firmware(gesture_model(), Deployment.of(board=folder)).elf
    with pytest.raises(CheckFailed, match="illegal clock"):
        open_emulated(elf, load_board("s32k142"))


def test_a_file_in_the_folder_replaces_the_drivers_file(folder):
    (folder / "electrodes.c").write_text("""
        #include "s32k1.h"
        void prepare_electrodes(void)
        {
            for (uint32_t n = 0; n < 6; n++) configure_pin(BOARD_SELECT_PIN + n, PCR_MUX(1));
            GPIO_PDDR(BOARD_SELECT_PIN) = 0x3F << NUMBER_OF(BOARD_SELECT_PIN);
        }
        bool measure_electrodes(uint16_t *counts, uint32_t electrodes)
        {
            for (uint32_t n = 0; n < electrodes; n++) counts[n] = adc_read(0) + n;
            return true;
        }
    """)
    assert struct.unpack("<3H", Exerciser(folder).ask("s", 3, reply=6)) == (300, 301, 302)


def test_a_folder_is_not_mistaken_for_the_built_in_board_of_its_name(folder, monkeypatch):
    mine = folder.rename(folder.with_name("s32k142")).resolve()
    monkeypatch.chdir(mine.parent)
    assert load_board("./s32k142").folder == load_board(mine / "board.toml").folder == mine
    assert load_board("S32K142").folder == BUILT_IN / "s32k142"


def test_a_board_file_saved_on_windows_reads_the_same(folder):
    clean, path = load_board(folder), folder / "board.toml"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_board(folder) == clean
    path.write_text(path.read_text("utf-8-sig"), "utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_board(folder)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("clock_hz =", "Clock_Hz =", "no setting Clock_Hz (is it clock_hz?)"),
        ("title =", "# title =", "title is missing"),
        ("80_000_000", '"80 MHz"', "clock_hz is '80 MHz', and must be a whole number"),
        ("80_000_000", "80", "from 1_000_000"),
        ("uart = 1", "uart = true", "wiring.uart is True"),
        ("cortex-m4f", "cortex-m7", "one of cortex-m4f, cortex-m4, cortex-m0plus"),
        ('"PTC6"', '"C6"', "wiring.rx_pin is 'C6', and must be text such as \"PTC6\""),
        ('"PTC6"', '"PTE7"', "PTE7 is wired twice"),
        ('"PTE6"', '"PTA0"', "PTA4 is a debug or reset pin"),
        ('"PTE6"', '"PTE15"', "past the end of the port"),
        ('"s32k1"]', '"../s32k144"]', "no driver '../s32k144', only cortex-m and s32k1"),
        ('["cortex-m", "s32k1"]', '"s32k1"', "a list of names"),
        ('jlink = "S32K142"', 'jlink = "a -b"', "programming.jlink"),
        ("cache_ways = 2", "cache_ways = 0", "flash_timing.cache_ways is 0"),
        ("[wiring]", "[wiring", "line"),
    ],
)
def test_a_wrong_board_file_names_the_setting(folder, old, new, cause):
    edit(folder / "board.toml", (old, new))
    with pytest.raises(InputError, match=f"board.toml: .*{re.escape(cause)}"):
        load_board(folder)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("80_000_000", "112_000_000", "clock_hz in board.toml must be 48 MHz or"),
        ("crystal_hz = 8_000_000", "", "80 MHz needs a crystal_hz"),
        ("crystal_hz = 8_000_000", "crystal_hz = 12_000_000", "80 MHz needs a crystal_hz"),
        ("115_200", "1_000_000", "cannot make the baud"),
        ('chip = "S32K142"', 'chip = "S32K148"', "needs chip = S32K142"),
        ('["cortex-m", "s32k1"]', '["s32k1"]', "cortex-m"),
        ('["cortex-m", "s32k1"]', "[]", "no start-up code"),
        ('"cortex-m4f"', '"cortex-m4f"\nname = "x"', "no setting name"),
    ],
)
def test_settings_that_the_drivers_cannot_meet_are_refused(folder, tmp_path, old, new, cause):
    edit(folder / "board.toml", (old, new))
    with pytest.raises(InputError, match=cause):
        gesturec.build(gesture_model(), tmp_path / "out", board=folder)
    assert not (tmp_path / "out").exists()


def test_missing_parts_of_a_board_are_named(folder, tmp_path):
    with pytest.raises(InputError, match="choose mps2-an386, s32k118, s32k142, s32k144, or a"):
        load_board("s32k143")
    (folder / "memory.ld").unlink()
    with pytest.raises(InputError, match=r"no memory\.ld"):
        gesturec.build(gesture_model(), tmp_path, board=folder)


def test_a_chip_without_an_emulator_builds_and_asks_for_a_port(tmp_path):
    folder = shutil.copytree(BUILT_IN / "mps2-an386", tmp_path / "other")
    edit(folder / "board.toml", ('chip = "MPS2-AN386"', ""))
    assert len(gesturec.build(gesture_model(), tmp_path, board=folder).files) == 4
    with pytest.raises(MissingTool, match=r"no emulator for other.*--port"):
        gesturec.verify(gesture_model(), board=folder)
