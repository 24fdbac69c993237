"""How a command asks the running daemon: one line of JSON each way, on a socket in the state folder.

So it works with no broker, and only for a user who may read the state.
"""

import os
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from kinwatch.domain.phrases import phrase
from kinwatch.domain.readings import AlarmCommand, MarkCommand, ModeCommand
from kinwatch.errors import InputError
from kinwatch.outputs.host import FaultLog
from kinwatch.storage.state_dir import FolderLock, claim, inherit_owner
from kinwatch.system.threads import note_failure, supervised

SOCKET_NAME = "control.sock"
TEST_PATIENCE_S = 40.0  # for the slowest destination
_PATIENCE_S = {"test": TEST_PATIENCE_S + 10, "reload": 300, "reload models": 300}
_NAME = phrase("part.commands")
_RETRY_S = 2.0
_MAX_REQUEST_BYTES = 10_000
_MAX_ADDRESS_BYTES = 100


class Request(msgspec.Struct, frozen=True):
    """What a command asks of the daemon."""

    ask: Literal["status", "command", "test", "reload", "reload models", "save", "types"]
    alarm: AlarmCommand | None = None
    mode: ModeCommand | None = None
    mark: MarkCommand | None = None


class ControlServer:
    """Holds the state folder's lock and answers on its socket. If the disk refuses either, it tries again."""

    def __init__(self, folder: Path, lock: FolderLock | None, answer: Callable[[Request], Any]) -> None:
        self._folder = folder
        self._lock = lock
        self._stopping = threading.Event()
        self._failures = FaultLog("Commands cannot reach this daemon", "Commands reach this daemon again")
        self._server: socketserver.ThreadingUnixStreamServer | None = None

        class Handler(socketserver.StreamRequestHandler):
            timeout = 5

            def handle(self) -> None:
                try:
                    request = msgspec.json.decode(self.rfile.readline(_MAX_REQUEST_BYTES), type=Request)
                    self.wfile.write(msgspec.json.encode(answer(request)) + b"\n")
                except (OSError, msgspec.DecodeError):
                    pass  # the command has gone, or it was not one of ours
                except Exception as error:
                    note_failure(_NAME, error)

        self._handler = Handler

    def start(self) -> None:
        self._listen()
        supervised(_NAME, self._serve, self._stopping).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._server:
            with suppress(OSError):
                (self._folder / SOCKET_NAME).unlink()

    def release(self) -> None:
        """Let another daemon have the folder."""
        if self._lock:
            self._lock.close()

    def _serve(self) -> None:
        while not (self._server or self._stopping.wait(_RETRY_S)):
            self._listen()
        if self._server:
            self._server.serve_forever(3600)

    def _listen(self) -> None:
        try:
            self._lock = self._lock or claim(self._folder)
        except InputError:  # another daemon was quicker, and the socket is its own
            return
        path = self._folder / SOCKET_NAME
        try:
            path.unlink(missing_ok=True)  # with the lock held, one that is there is a dead daemon's
            with _address(self._folder) as address:
                server = socketserver.ThreadingUnixStreamServer(
                    address, self._handler, bind_and_activate=False
                )
                server.server_bind()
            path.chmod(0o600)  # before it listens
            inherit_owner(path)
            server.server_activate()
        except OSError as error:
            self._failures.note(f"{path} cannot be made ({error.strerror})")
            return
        self._failures.note(None)
        server.daemon_threads = True
        self._server = server


def ask_daemon(folder: Path, request: Request) -> Any:
    """Raises `OSError` if there is no answer."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(_PATIENCE_S.get(request.ask, 15))
        with _address(folder) as address:
            link.connect(address)
        link.sendall(msgspec.json.encode(request) + b"\n")
        with link.makefile("rb") as replies:
            line = replies.readline()
    if not line.endswith(b"\n"):
        raise ConnectionResetError
    return msgspec.json.decode(line)


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's address is short, so a deep folder is named by its descriptor."""
    if len(os.fsencode(folder / SOCKET_NAME)) <= _MAX_ADDRESS_BYTES:
        yield str(folder / SOCKET_NAME)
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)
