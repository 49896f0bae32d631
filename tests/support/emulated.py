"""Small programs on the boards' drivers, sound or deliberately wrong, in the emulator."""

import struct
from collections import namedtuple
from functools import cache
from pathlib import Path

from gesturec.board import load_board
from gesturec.target.board_code import board_sources, link_on_board
from gesturec.target.emulator import open_emulated

EXERCISER = Path(__file__).with_name("exerciser.c").read_text()

Facts = namedtuple(
    "Facts", "initialised clock_hz emulated serial_losses scan_losses stack_used flash_size"
)


def program(body, declarations=""):
    """A program that starts the board, runs `body`, then idles."""
    return f"""
        #include "board/s32k1.h"
        {declarations}
        int main(void) {{ board_init(); {body}; for (;;) board_idle(); }}
    """


@cache
def linked(main=EXERCISER, board="s32k142", cc=None, edits=()):
    """`edits` are (driver file, old text, new text)."""
    board = load_board(board)
    files = board_sources(board) | {"main.c": main}
    for name, old, new in edits:
        assert old in files[f"board/{name}"], f"{name} no longer has {old}"
        files[f"board/{name}"] = files[f"board/{name}"].replace(old, new)
    return link_on_board(files, board, cc)


class Exerciser:
    """The host's side of exerciser.c."""

    def __init__(self, board="s32k142", cc=None, edits=(), emulated_as=None, port=None, **options):
        self.port = port or open_emulated(
            linked(EXERCISER, board, cc, edits), emulated_as or load_board(board), **options
        )
        self.chip = getattr(self.port, "chip", None)

    def ask(self, letter, first=0, second=0, reply=4, then=b""):
        self.port.write(struct.pack("<cII", letter.encode(), first, second) + then)
        return self.port.read(reply)

    def word(self, letter, first=0, second=0):
        return struct.unpack("<I", self.ask(letter, first, second))[0]

    def facts(self):
        return Facts(*struct.unpack("<7I", self.ask("i", reply=28)))

    def read_flash(self, offset, count):
        """The bytes, or None if the driver reports a failure."""
        reply = self.ask("r", offset, count, 4 + count)
        return reply[4:] if reply[0] else None


_TIME_SCANS = """
#include "board.h"
static uint16_t queue[22 * 32];

static uint32_t time_chore(void)
{
    const uint32_t start = board_cycles();
    for (volatile uint32_t n = 0u; n < 40000u; n++) {}
    return board_cycles() - start;
}

int main(void)
{
    uint16_t counts[22];
    uint32_t results[2] = {0u, 0u};
    board_init();
    const uint32_t undisturbed = time_chore();
    board_scan_start(queue, 32u, 22u, 500u);
    results[0] = time_chore() - undisturbed;
    while (board_scan_read(counts)) results[1]++;
    board_serial_write((const uint8_t *)results, sizeof results);
    for (;;) board_idle();
}
"""


def cycles_a_scan(board, cc=None):
    """What measuring 22 electrodes takes from a busy core, interrupts included."""
    with open_emulated(link_on_board({"main.c": _TIME_SCANS}, board, cc), board) as port:
        cycles, scans = struct.unpack("<2I", port.read(8))
    return round(cycles / scans)
