"""The FlexNVM driver on the emulated flash controller."""

import struct

import pytest

from gesturec import CheckFailed
from gesturec.board import built_in_boards, load_board
from gesturec.target.emulator import DataFlash, open_emulated
from support.emulated import Exerciser, linked, program

BLANK = b"\xff" * 8


def phrase(word):
    return struct.pack("<II", word, word ^ 0xFFFFFFFF)


@pytest.mark.parametrize("board", built_in_boards())
def test_phrases_are_programmed_once_and_erased_by_sector(board):
    exerciser = Exerciser(board)
    last = exerciser.facts().flash_size - 8
    assert exerciser.read_flash(last, 8) == BLANK
    for offset in (2040, 2048, last):
        assert exerciser.word("p", offset, offset + 0x01020304)
    assert not exerciser.word("p", 2040, 0)
    exerciser.chip.reset()
    both = phrase(2040 + 0x01020304) + phrase(2048 + 0x01020304)
    assert exerciser.read_flash(2041, 14) == both[1:15]
    assert exerciser.word("e", 0)
    assert exerciser.read_flash(2040, 16) == BLANK + both[8:]
    assert exerciser.word("p", 2040, 7)


@pytest.mark.parametrize("board", built_in_boards())
def test_misplaced_requests_are_refused(board):
    exerciser = Exerciser(board)
    size = exerciser.facts().flash_size
    for letter, offset in [("p", 4), ("p", size), ("e", 8), ("e", size), ("e", 0xFF800000)]:
        assert not exerciser.word(letter, offset)
    assert exerciser.read_flash(size - 4, 5) is None
    assert exerciser.read_flash(0xFFFFFFFC, 8) is None
    assert exerciser.chip.data_flash.operations == 0


@pytest.mark.parametrize("board", built_in_boards())
def test_data_flash_is_also_memory(board):
    exerciser = Exerciser(board)
    assert exerciser.word("p", 4096, 0xC0FFEE)
    assert [exerciser.word("m", 4096), exerciser.word("m", 0)] == [0xC0FFEE, 0xFFFFFFFF]


def test_bytes_keep_arriving_through_an_erase():
    exerciser = Exerciser()
    reads = struct.pack("<cII", b"r", 0, 8) * 20
    start = exerciser.chip.seconds
    reply = exerciser.ask("e", 0, reply=4 + 20 * 12, then=reads)
    assert reply == b"\1\0\0\0" + (b"\1\0\0\0" + BLANK) * 20
    assert exerciser.chip.seconds - start > 0.13


@pytest.mark.parametrize("cc", [None, "zig"])
@pytest.mark.parametrize("board", ["s32k142", "s32k118"])
def test_a_spoilt_phrase_fails_its_read_until_it_is_erased(board, cc):
    cells = DataFlash()
    cells.unreadable.add(16)
    exerciser = Exerciser(board, cc, data_flash=cells)
    assert exerciser.read_flash(0, 16) == 2 * BLANK
    assert exerciser.read_flash(0, 17) is None
    assert not exerciser.word("p", 16)
    assert exerciser.word("e", 0)
    assert exerciser.read_flash(16, 8) == BLANK
    assert exerciser.chip.resets == 0


def test_a_plain_read_of_a_spoilt_phrase_is_named():
    cells = DataFlash()
    cells.unreadable.add(16)
    with pytest.raises(CheckFailed, match="spoilt data flash"):
        open_emulated(linked(program("REGISTER32(0x10000014)")), load_board(), data_flash=cells)


def test_power_cuts_leave_a_phrase_in_every_state_and_the_board_boots():
    exerciser = Exerciser(timeout=0.02)
    outcomes = set()
    for offset in range(0, 160, 8):
        exerciser.chip.data_flash.cut_power_at(1)
        assert exerciser.ask("p", offset, 0x12345678) == b""
        found = exerciser.read_flash(offset, 8)
        if found == BLANK:
            outcomes.add("untouched" if exerciser.word("p", offset, 1) else "blank, but spoilt")
        else:
            outcomes.add({None: "faults", phrase(0x12345678): "whole"}.get(found, "scrambled"))
    assert outcomes == {"untouched", "blank, but spoilt", "faults", "whole", "scrambled"}
    assert exerciser.chip.resets == 20


def test_a_cut_erase_harms_only_its_sector_and_another_erase_mends_it():
    cells = DataFlash(seed=1)
    exerciser = Exerciser(data_flash=cells, timeout=0.2)
    assert exerciser.word("p", 2048, 5)
    left = set()
    for _ in range(8):
        assert exerciser.word("p", 0, 9)
        cells.cut_power_at(1)
        assert exerciser.ask("e", 0) == b""
        left.add(exerciser.read_flash(0, 8))
        assert exerciser.word("e", 0)
    assert len(left) > 2
    assert cells.erase_counts[:2] == [16, 0]
    assert Exerciser(data_flash=cells).read_flash(2040, 16) == BLANK + phrase(5)
