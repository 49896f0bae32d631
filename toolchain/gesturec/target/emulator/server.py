"""An emulated board as a port for other programs: a loopback socket, and a pty if there is one."""

import os
import select
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from gesturec.errors import InputError
from gesturec.target.emulator.chip import Chip

_TICK_SECONDS = 0.01
_LONGEST_RUN_SECONDS = 0.05
_CHUNK_BYTES = 4096


class Server(ExitStack):
    """The chip keeps pace with the wall clock while idle, and runs flat out while it has work.

    Its output goes to the socket's client if there is one, else to the pty. As on a real line,
    what nobody reads in time is lost.
    """

    def __init__(self, chip: Chip, tcp_port: int) -> None:
        super().__init__()
        self.had_client = False
        self._chip = chip
        self._client: socket.socket | None = None
        try:
            self._listener = self.enter_context(socket.create_server(("127.0.0.1", tcp_port)))
        except (OSError, OverflowError) as error:
            raise InputError(
                f"cannot listen on port {tcp_port} ({error}): choose another"
            ) from error
        self.callback(self._drop_client)
        self.url = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._terminal: int | None = None
        self.pty: str | None = None
        with suppress(ImportError, OSError):
            self._open_pty()

    def serve(self, until: Callable[[], bool]) -> None:
        chip, last = self._chip, time.monotonic()
        while not until():
            self._receive(_TICK_SECONDS if chip.is_idle() else 0)
            now = time.monotonic()
            if chip.is_idle():
                chip.run(min(now - last, _LONGEST_RUN_SECONDS))
            else:
                chip.run(_LONGEST_RUN_SECONDS, chip.is_idle)
            last = now
            self._transmit()

    def _open_pty(self) -> None:
        import tty

        controller, device = os.openpty()
        # The device stays open here, so that clients may come and go.
        for descriptor in (controller, device):
            self.callback(os.close, descriptor)
        tty.setraw(device)
        os.set_blocking(controller, False)
        self._terminal, self.pty = controller, os.ttyname(device)

    def _receive(self, seconds: float) -> None:
        line = self._chip.outside.to_chip
        inputs = [self._client, self._terminal] if len(line) < _CHUNK_BYTES else []
        ready = select.select([self._listener, *filter(None, inputs)], [], [], seconds)[0]
        if self._client and self._client in ready:
            received = b""
            with suppress(OSError):
                received = self._client.recv(_CHUNK_BYTES)
            line.extend(received)
            if not received:
                self._drop_client()
        if self._terminal and self._terminal in ready:
            line.extend(os.read(self._terminal, _CHUNK_BYTES))
            self.had_client = True
        if self._listener in ready:
            self._accept()

    def _accept(self) -> None:
        """A newcomer takes the line, so that a client that hung cannot block it."""
        self._drop_client()
        self._client, self.had_client = self._listener.accept()[0], True
        self._client.setblocking(False)
        self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _drop_client(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def _transmit(self) -> None:
        output = self._chip.outside.from_chip
        with suppress(OSError):
            if output and self._client:
                self._client.send(output)
            elif output and self._terminal:
                os.write(self._terminal, output)
        output.clear()
