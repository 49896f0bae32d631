"""The calls of board.h, on every built-in board."""

import random
import struct
from dataclasses import replace

import numpy as np
import pytest

from gesturec.board import built_in_boards, load_board
from gesturec.target.board_code import board_defines, board_sources, linker_script
from gesturec.target.compilers import find_compiler
from gesturec.target.emulator import open_emulated
from support.emulated import Exerciser, cycles_a_scan, linked, program
from support.programs import need

BOARDS = built_in_boards()


def computed(rounds):
    """compute() of exerciser.c."""
    a, b, total = 1, 2, 0
    for n in range(rounds):
        a = (a >> 1) ^ 0xEDB88320 if a & 1 else (a + b) % 2**32
        b = b - a if b > a else (b + n) % 2**32
        total += a & 3
    return struct.pack("<I", a ^ b ^ total)


@pytest.mark.parametrize("cc", ["gcc", "zig"])
@pytest.mark.parametrize("board", BOARDS)
def test_a_board_starts_at_its_clock_after_every_kind_of_reset(board, cc):
    if cc == "gcc":
        need("arm-none-eabi-gcc")
    exerciser = Exerciser(board, cc)
    for restart in (exerciser.chip.reset, exerciser.chip.power_cycle, lambda: None):
        assert exerciser.facts()[:5] == (0x12345678, load_board(board).clock_hz, True, 0, 0)
        assert exerciser.chip.clock_hz == load_board(board).clock_hz
        exerciser.chip.run(3)
        restart()


def test_a_dead_crystal_leaves_a_working_board_at_48_mhz():
    board = load_board("s32k142")
    exerciser = Exerciser(emulated_as=replace(board, wiring=replace(board.wiring, crystal_hz=0)))
    exerciser.chip.run(0.05)
    assert exerciser.facts().clock_hz == exerciser.chip.clock_hz == 48_000_000


@pytest.mark.parametrize("byte_by_byte", [False, True])
@pytest.mark.parametrize("board", BOARDS)
def test_scans_come_in_order_500_times_a_second(board, byte_by_byte):
    scans = np.random.default_rng(0).integers(0, 1024, (200, 22))
    exerciser = Exerciser(board, scans=scans, byte_by_byte=byte_by_byte)
    start = exerciser.chip.seconds
    reply = exerciser.ask("s", 200, reply=400)
    assert np.frombuffer(reply, "<u2").tolist() == [scans[n, n % 22] for n in range(200)]
    on_the_line = (9 + 400) * 10 / 115_200
    assert exerciser.chip.seconds - start - on_the_line == pytest.approx(0.4, abs=0.002)
    assert exerciser.facts().scan_losses == 0


@pytest.mark.parametrize("board", BOARDS)
def test_no_byte_is_lost_and_no_register_changed_while_it_scans_and_computes(board):
    exerciser = Exerciser(board, byte_by_byte=True)
    sent, rounds = random.Random(0).randbytes(256), 20_000 if board == "s32k118" else 120_000
    start = exerciser.chip.seconds
    assert exerciser.ask("b", rounds, 256, 260, sent) == computed(rounds) + sent
    assert exerciser.chip.seconds - start > (9 + 256 + 260) * 10 / 115_200
    facts = exerciser.facts()
    assert facts.serial_losses == 0
    assert facts.scan_losses > 0, "it computed for longer than the scan queue lasts"


def test_the_core_computes_while_the_adc_converts():
    conversions = 22 * 45 * 80 // 24  # of 45 clocks at 24 MHz, in cycles at 80 MHz
    assert 0 < cycles_a_scan(load_board("s32k142")) < conversions


def test_a_scan_that_is_stopped_half_way_leaves_the_queue_alone():
    main = program(
        """
        board_scan_start((uint16_t *)queue, 1, 22, 500);
        while (queue[3] == 0) {}
        board_scan_stop();
        for (volatile uint32_t n = 0; n < 2000; n++) {}
        uint16_t counts[22];
        const uint16_t reply[2] = {queue[21], board_scan_read(counts)};
        board_serial_write((const uint8_t *)reply, 4)
        """,
        "static volatile uint16_t queue[22];",
    )
    assert open_emulated(linked(main), load_board("s32k142")).read(4) == bytes(4)


def test_bytes_beyond_the_backlog_are_dropped_and_counted():
    exerciser = Exerciser()
    sent = random.Random(0).randbytes(260)
    assert exerciser.ask("b", 200_000, 256, 260, sent)[4:] == sent[:256]
    assert exerciser.facts().serial_losses == 4


DEAF_THEN_ECHO = """
    uint8_t bytes[16];
    mask_interrupts();
    wait_for_interrupt();
    for (uint32_t start = DWT_CYCCNT; DWT_CYCCNT - start < %d * 6944u;) {}
    unmask_interrupts();
    for (;;) { board_serial_write(bytes, board_serial_read(bytes, 16)); board_idle(); }
"""


@pytest.mark.parametrize(
    ("deaf_bytes", "edits", "echo"),
    [
        (3, (), b"0123456789"),
        (6, (), b"0123789"),
        (6, (("lpuart.c", "FIFO_RXFE | ", ""),), b"0789"),
        (6, (("lpuart.c", "LPUART_STAT = errors;", "LPUART_CTRL &= ~CTRL_ORIE;"),), b"0123"),
    ],
    ids=["within the FIFO", "overrun", "no FIFO", "OR never cleared"],
)
def test_the_uart_overruns_as_the_chip_does(deaf_bytes, edits, echo):
    elf = linked(program(DEAF_THEN_ECHO % deaf_bytes), edits=edits)
    with open_emulated(elf, load_board("s32k142"), timeout=0.05) as port:
        port.write(b"0123456789")
        assert port.read(10) == echo


@pytest.mark.parametrize(
    ("board", "edits"),
    [
        ("s32k142", ()),
        ("s32k142", (("cycles.c", "DWT_CTRL |= DWT_CYCCNTENA;", ""),)),
        ("s32k118", ()),
    ],
    ids=["DWT", "stopped DWT", "no DWT"],
)
def test_the_counter_gives_three_cycles_a_turn_across_a_systick_wrap(board, edits):
    exerciser = Exerciser(board, edits=edits)
    before_wrap = (2**24 - 200_000) / exerciser.chip.clock_hz
    exerciser.chip.run(before_wrap - exerciser.chip.seconds)
    assert 300_000 <= exerciser.word("t", 100_000) < 300_200


def test_the_stack_mark_follows_the_deepest_call():
    exerciser = Exerciser()
    assert 0 < exerciser.facts().stack_used < 400
    exerciser.word("k")
    assert 600 < exerciser.facts().stack_used < 900


def test_a_reset_request_restarts_the_firmware():
    body = 'board_serial_write((const uint8_t *)"!", 1); board_idle(); reset_chip()'
    with open_emulated(linked(program(body)), load_board("s32k142")) as port:
        assert port.read(3) == b"!!!"
        assert port.chip.resets == 2


@pytest.mark.parametrize("name", BOARDS)
def test_the_drivers_compile_without_a_warning(name):
    need("arm-none-eabi-gcc")
    board, strict = load_board(name), "-Wall -Wextra -pedantic -Wconversion -Wshadow -Werror"
    files = board_sources(board) | {"main.c": "int main(void) { return 0; }\n"}
    script = linker_script(files)
    options = {"defines": board_defines(board), "flags": strict.split()}
    assert find_compiler("gcc").link(files, board.core, script, "reset_handler", **options)
