"""`build`, its file formats, and the check of the flash configuration field."""

import subprocess
from dataclasses import replace

import pytest

from gesturec import CheckFailed, InputError
from gesturec.board import load_board
from gesturec.deployment import Deployment
from gesturec.model import save
from gesturec.target.emulator import open_emulated
from gesturec.target.firmware import build_firmware
from gesturec.target.image import SUFFIXES, Image, check_image
from support.emulated import linked, program
from support.networks import gesture_model
from support.programs import gesturec_json, need

SAFE_FIELD = bytes.fromhex("ffffffffffffffff ffffffff feffffff")


def with_byte(address, value):
    content = bytearray(Image.parse(linked(), ".elf").content)
    content[address] = value
    return Image.parse(bytes(content), ".bin")


@pytest.mark.parametrize("cc", ["gcc", "zig"])
def test_all_four_files_hold_what_objcopy_reads_from_the_elf(tmp_path, cc):
    objcopy, folder = need("arm-none-eabi-objcopy"), tmp_path / "My Project (ü)"
    model = save(gesture_model(), tmp_path / "model.safetensors")
    result = gesturec_json("build", model, "-o", folder, "--cc", cc)
    assert result["files"] == [str(folder / f"firmware{suffix}") for suffix in SUFFIXES]
    binary = (folder / "firmware.bin").read_bytes()
    assert binary[0x400:0x410] == SAFE_FIELD
    assert len(binary) == result["flash_bytes"]
    for suffix, kind in ((".elf", "elf32-littlearm"), (".hex", "ihex"), (".srec", "srec")):
        path, copy = folder / f"firmware{suffix}", tmp_path / "copy"
        subprocess.run([objcopy, "-I", kind, "-Obinary", "--gap-fill=255", path, copy], check=True)
        assert copy.read_bytes() == Image.read(path).content == binary


def test_a_build_does_not_depend_on_the_cache(tmp_path, monkeypatch):
    first = build_firmware(gesture_model(), Deployment.of())
    monkeypatch.setenv("GESTUREC_CACHE", str(tmp_path))
    assert build_firmware(gesture_model(), Deployment.of()).files == first.files


def test_of_all_fsec_values_only_unsecured_ones_with_mass_erase_pass():
    content, passed = bytearray(with_byte(0x40C, 0xFE).content), []
    for content[0x40C] in range(256):
        try:
            check_image(Image.parse(bytes(content), ".bin"), load_board())
            passed.append(f"{content[0x40C]:08b}")
        except CheckFailed:
            pass
    assert len(passed) == 48
    assert all(bits.endswith("10") and bits[2:4] != "10" for bits in passed)


@pytest.mark.parametrize(
    ("address", "value", "harm"),
    [
        (0x40C, 0xEF, "lock the part for good"),
        (0x40C, 0x00, "lock the part until a mass erase"),
        (0x40C, 0xEE, "disable mass erase"),
        (0x40D, 0xF7, "disable the reset pin"),
        (0x408, 0xFE, "write-protect"),
        (0x40F, 0x00, "write-protect"),
        (0x004, 0x00, "reset vector"),
    ],
)
def test_a_harmful_byte_is_explained(address, value, harm):
    with pytest.raises(CheckFailed, match=harm):
        check_image(with_byte(address, value), load_board())


def test_a_board_that_names_its_part_only_to_the_programmers_is_checked_too():
    with pytest.raises(CheckFailed, match="lock the part"):
        check_image(with_byte(0x40C, 0xFF), replace(load_board(), chip=None))


def test_nxps_own_option_byte_passes():
    check_image(with_byte(0x40D, 0x7F), load_board())


def test_an_image_that_ends_before_the_field_would_leave_it_erased():
    with pytest.raises(CheckFailed, match="lock the part"):
        check_image(Image.parse(with_byte(0x40C, 0xFE).content[:0x400], ".bin"), load_board())


def test_an_image_for_a_larger_part_is_refused():
    with pytest.raises(CheckFailed, match="outside the S32K142's 28 KB"):
        check_image(Image.parse(linked(board="s32k144"), ".elf"), load_board())
    with pytest.raises(CheckFailed, match="flash ends at 0x40000"):
        check_image(Image.parse(with_byte(0x40C, 0xFE).content * 99, ".bin"), load_board())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_damaged_files_are_refused(tmp_path, suffix):
    path = tmp_path / f"image{suffix}"
    whole = linked() if suffix == ".elf" else Image.parse(linked(), ".elf").encode(suffix)
    cut_at_a_line = b"".join(whole.splitlines(keepends=True)[:100])
    flipped = whole[:200] + (b"0" if whole[200:201] != b"0" else b"1") + whole[201:]
    damaged = {".bin": [], ".elf": [whole[:5000], b"junk"]}.get(
        suffix, [whole[:5000], cut_at_a_line, flipped, whole + whole, b"\xff\xfe"]
    )
    for content in [b"", *damaged]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="cannot use"):
            Image.read(path)


def test_records_as_other_tools_save_them_read_the_same(tmp_path):
    image, path = Image.parse(linked(), ".elf"), tmp_path / "IMAGE.S19"
    path.write_bytes(b"\xef\xbb\xbf" + image.encode(".srec").lower().replace(b"\n", b"\r\n\r\n"))
    assert Image.read(path).content == image.content


@pytest.mark.parametrize("cc", [None, "zig"])
@pytest.mark.parametrize(
    ("declaration", "memory"),
    [
        ("volatile BOARD_WORK_BUFFER char big[16385];", "RAM .WORK_BANK"),
        ("volatile BOARD_INPUT_BUFFER char big[12289];", "RAM .DATA_BANK"),
        ("const char big[262144] = {1};", "flash"),
    ],
)
def test_a_program_too_large_for_the_board_is_explained(cc, declaration, memory):
    with pytest.raises(CheckFailed, match=f"do not fit the {memory}"):
        linked(program("REGISTER32(0x20000000) = (uint32_t)big", declaration), cc=cc)


@pytest.mark.parametrize("cc", [None, "zig"])
@pytest.mark.parametrize(
    ("board", "work", "inputs"),
    [("s32k142", 12_000, 12_280), ("s32k142", 16_380, 8000), ("s32k118", 9001, 9001)],
    ids=["variables move", "stack moves", "one bank"],
)
def test_large_buffers_fill_both_banks_without_overlapping(cc, board, work, inputs):
    declarations = f"""
        #define FILL(array, value) for (size_t n = 0; n < sizeof array; n++) array[n] = value
        #define SEND_ENDS(array) SEND(array[0]); SEND(array[sizeof array - 1])
        #define SEND(value) board_serial_write(&(uint8_t){{value}}, 1)
        volatile BOARD_WORK_BUFFER char work[{work}];
        volatile BOARD_INPUT_BUFFER char inputs[{inputs}];
        volatile char others[2000], initialised[] = {{'d', 'd'}};
    """
    body = """
        FILL(work, 'w'); board_feed_watchdog(); FILL(inputs, 'i'); FILL(others, 'o');
        SEND_ENDS(work); SEND_ENDS(inputs); SEND_ENDS(others); SEND_ENDS(initialised)
    """
    elf = linked(program(body, declarations), board, cc)
    assert open_emulated(elf, load_board(board)).read(8) == b"wwiioodd"
