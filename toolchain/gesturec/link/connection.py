"""Requests that arrive exactly once over a line that loses bytes, to a board that may reset."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

import serial

from gesturec.board import DEFAULT_BOARD, Board, load_board
from gesturec.errors import CheckFailed, GesturecError, MissingTool
from gesturec.files import PathLike
from gesturec.link.framing import Frame, FrameReader
from gesturec.link.protocol import (
    FROM_BOARD,
    IDENTITY,
    VERSION,
    Command,
    Event,
    Identity,
    Reply,
)

Port = str | serial.SerialBase
Result = TypeVar("Result")

PATIENCE_SECONDS = 2.5  # of silence, beyond the time that the work may take
MAX_SENDS = 80  # of one request
MAX_RESTARTS = 20  # of one job

_READ_SECONDS = 0.01
_FIRST_WAIT, _LEAST_WAIT, _LONGEST_WAIT = 0.2, 0.02, 0.5  # before sending again
_LEAST_BUDGET = 32
_SENDS_BEFORE_SHRINKING = 8
_SLOWEST_EMULATED_HZ = 200_000
_JUNK_SHOWN = 16


class Interrupted(Exception):
    """The job must start again: the board has reset, or its frames are too long for the line."""


class Refused(CheckFailed):
    """The board understood the request and answered with an error."""

    def __init__(self, command: Command, kind: int) -> None:
        super().__init__(
            f"the board refused {command.name} with status {kind:#x}: flash it with firmware "
            "from this version of gesturec"
        )
        self.kind = kind


class Connection:
    """A session with one board. Do each piece of work through `attempt`.

    `budget` is the payload that suits the line at present: it shrinks when frames are damaged.
    """

    def __init__(self, port: serial.SerialBase, patience: float = PATIENCE_SECONDS) -> None:
        self.name = port.name or "the serial port"
        # A board emulated in this process runs only while it is waited for, on a clock of its own.
        chip = getattr(port, "chip", None)
        self.clock: Callable[[], float] = time.monotonic if chip is None else lambda: chip.seconds
        self.budget = _LEAST_BUDGET
        self.retries = self.resets = 0
        self.events: deque[Frame] = deque()
        self._port, self._patience = port, patience
        self._reader = FrameReader()
        self._sequence = 0
        self._waits: dict[Command, float] = {}
        self._heard = b""  # the first bytes since the request, to explain a failure
        self._echoed = self._greeted = False
        with self._port_errors():
            port.timeout = _READ_SECONDS
        self.identity = self._greet()
        self._greeted = True
        if not self.retries:
            self.budget = self.identity.max_payload
        self.events.clear()  # of an earlier host's session

    def attempt(self, job: Callable[[], Result]) -> Result:
        """Run `job`, from its start again whenever the board loses its state."""
        for _ in range(MAX_RESTARTS):
            try:
                return job()
            except Interrupted:
                self.start_over()
        raise CheckFailed(
            f"the board on {self.name} reset {MAX_RESTARTS} times during one piece of work: "
            "check its power supply, and look for a fault or a watchdog timeout with a debugger"
        )

    def start_over(self) -> None:
        """Begin a new session, which drops whatever the last one left unfinished."""
        if self._greet() != self.identity:
            raise CheckFailed(
                f"the board on {self.name} came back from a reset with other firmware or another "
                "clock: run the command again"
            )

    def request(
        self, command: Command, payload: bytes = b"", cycles: int = 0, seconds: float = 0
    ) -> bytes:
        """The reply's payload. `cycles` and `seconds` bound the board's work before it answers."""
        # Flash seldom takes its longest, so that is not worth waiting for after each loss.
        work = min(seconds, _LONGEST_WAIT) + cycles / self.identity.clock_hz
        lagging = self.identity.emulated and self.clock is time.monotonic
        patience = self._patience + seconds + 4 * work + lagging * cycles / _SLOWEST_EMULATED_HZ
        retries = self.retries
        reply = self._exchange(command, payload, patience, work)
        if self.retries == retries:
            self.budget = min(self.budget + 2, self.identity.max_payload)
        else:
            self.budget = max(self.budget // 2, _LEAST_BUDGET)
        if reply.kind == Reply.NO_SESSION:
            self.resets += 1
            raise Interrupted
        if reply.kind != Reply.OK:
            raise Refused(command, reply.kind)
        return reply.payload

    def poll(self) -> None:
        """Wait a moment for `events`."""
        self._receive()

    def close(self) -> None:
        """Hand the board back to its live chain, if it still listens."""
        with suppress(GesturecError, Interrupted):
            self._exchange(Command.GOODBYE, b"", _LONGEST_WAIT)

    def _greet(self) -> Identity:
        reply = self._exchange(Command.HELLO, b"", self._patience)
        if reply.payload[:1] != bytes((VERSION,)) or len(reply.payload) < IDENTITY.size:
            raise CheckFailed(
                f"the board on {self.name} speaks protocol version "
                f"{int.from_bytes(reply.payload[:1])}, and this gesturec speaks {VERSION}: build "
                "the firmware again and flash it"
            )
        return Identity.parse(reply.payload)

    def _exchange(self, command: Command, payload: bytes, seconds: float, work: float = 0) -> Frame:
        self._sequence = (self._sequence + 1) % 256
        encoded = Frame(self._sequence, command, payload).encode()
        self._heard, self._echoed = b"", False
        deadline = self.clock() + seconds
        wait = first_wait = self._waits.get(command, _FIRST_WAIT)
        sends = 0
        while sends < MAX_SENDS and (sent := self.clock()) < deadline:
            with self._port_errors():
                self._port.write(encoded)
            reply, damaged = self._await_reply(min(sent + work + wait, deadline))
            if reply is not None:
                # After a timeout it is unknown which sending was answered, and so how soon.
                if wait == first_wait:
                    wait = max(wait / 2, 3 * (self.clock() - sent), _LEAST_WAIT)
                self._waits[command] = min(wait, _LONGEST_WAIT)
                return reply
            # A board that is only slow must not use up the sends.
            wait = wait if damaged else min(2 * wait, max(_LONGEST_WAIT, seconds / 8))
            sends += 1
            self.retries += 1
            too_long = self.budget > 2 * _LEAST_BUDGET and command != Command.HELLO
            if damaged and too_long and sends >= _SENDS_BEFORE_SHRINKING:
                self.budget = _LEAST_BUDGET
                raise Interrupted
        raise MissingTool(self._explain_failure(command))

    def _await_reply(self, until: float) -> tuple[Frame | None, bool]:
        """The reply if it comes in time, and else whether something damaged came instead."""
        while True:
            frames = self._receive()
            for frame in frames:
                if frame and frame.kind != Reply.DAMAGED and frame.sequence == self._sequence:
                    return frame, False
            if any(frame is None or frame.kind == Reply.DAMAGED for frame in frames):
                return None, True
            if self.clock() >= until:
                return None, False

    def _receive(self) -> list[Frame | None]:
        """Replies and damaged frames. Events go to their queue."""
        with self._port_errors():
            waiting = self._port.in_waiting  # type: ignore[attr-defined]
            received = self._port.read(max(1, waiting))
        self._heard += received[: _JUNK_SHOWN - len(self._heard)]
        replies = []
        for frame in self._reader.feed(received):
            if frame and not frame.kind & FROM_BOARD:
                self._echoed = True
            elif frame and frame.kind >= Event.GESTURE:
                self.events.append(frame)
            else:
                replies.append(frame)
        return replies

    def _explain_failure(self, command: Command) -> str:
        if self._echoed:
            return (
                f"{self.name} only echoes what it is sent: remove the loopback, or choose the "
                "board's port"
            )
        if not self._greeted and self._heard:
            return (
                f"{self.name} sends {self._heard!r}, which is not gesturec's protocol: choose the "
                "board's port, and flash it with `gesturec flash`. If you have, check that it runs "
                f"at {self._port.baudrate} baud, and that --board names it"
            )
        if not self._greeted:
            return (
                f"{self.name} is silent: check the port and the cable, and that the board has "
                "power and firmware from `gesturec build`"
            )
        if self._heard:
            return f"the line on {self.name} is too noisy to carry a frame: check the cable"
        return (
            f"the board on {self.name} stopped answering at {command.name}: check its cable and "
            "power, then reset it"
        )

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MissingTool(
                f"lost the connection on {self.name} ({error}): check the cable"
            ) from error


@contextmanager
def connect(
    port: Port, board: Board | PathLike = DEFAULT_BOARD, patience: float = PATIENCE_SECONDS
) -> Iterator[Connection]:
    """Greet the board on a device name or pyserial URL, or on an open port, which stays open."""
    with ExitStack() as stack:
        if isinstance(port, str):
            port = stack.enter_context(_open(port, load_board(board).baud))
        connection = Connection(port, patience)
        stack.callback(connection.close)
        yield connection


def _open(name: str, baud: int) -> serial.SerialBase:
    try:
        return serial.serial_for_url(name, baud, write_timeout=PATIENCE_SECONDS / 2, exclusive=True)
    except (OSError, ValueError) as error:
        from serial.tools.list_ports import comports

        found = ", ".join(sorted(port.device for port in comports())) or "none"
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else error
        raise MissingTool(
            f"cannot open the serial port {name} ({cause}). Plug the board in and close other "
            f"programs that use it. Ports on this machine: {found}"
        ) from error
