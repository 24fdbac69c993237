"""How a verb asks the running daemon: one line of JSON each way, on a socket in the state folder.

So it works with no broker, and only for a user who may read the state.
"""

import os
import socket
import socketserver
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from kinwatch.domain.readings import AlarmCommand, MarkCommand, ModeCommand
from kinwatch.outputs.destination import FaultLog
from kinwatch.storage.state_dir import inherit_owner
from kinwatch.system.threads import note_failure, supervised

SOCKET_NAME = "control.sock"
TEST_PATIENCE_S = 40.0  # for the slowest destination
_PATIENCE_S = {"test": TEST_PATIENCE_S + 10, "reload": 300, "reload models": 300}
_NAME = "answering of commands"
_MAX_REQUEST_BYTES = 10_000
_MAX_ADDRESS_BYTES = 100


class Request(msgspec.Struct, frozen=True):
    ask: Literal["status", "command", "test", "reload", "reload models", "save", "types"]
    alarm: AlarmCommand | None = None
    mode: ModeCommand | None = None
    mark: MarkCommand | None = None


class ControlServer:
    def __init__(self, folder: Path, answer: Callable[[Request], Any]) -> None:
        """The caller holds the folder's lock, so a socket that is there is a dead daemon's."""
        self._folder = folder
        self._complaint = FaultLog("Commands cannot reach this daemon", "Commands reach this daemon again")
        self._server: socketserver.ThreadingUnixStreamServer | None = None

        class Handler(socketserver.StreamRequestHandler):
            timeout = 5

            def handle(self) -> None:
                try:
                    request = msgspec.json.decode(self.rfile.readline(_MAX_REQUEST_BYTES), type=Request)
                    self.wfile.write(msgspec.json.encode(answer(request)) + b"\n")
                except (OSError, msgspec.DecodeError):
                    pass  # the verb has gone, or it was none
                except Exception as error:
                    note_failure(_NAME, error)

        self._handler = Handler

    def start(self) -> None:
        """Does nothing once it has worked."""
        if self._server:
            return
        path = self._folder / SOCKET_NAME
        try:
            path.unlink(missing_ok=True)
            with _address(self._folder) as address:
                server = socketserver.ThreadingUnixStreamServer(
                    address, self._handler, bind_and_activate=False
                )
                server.server_bind()
            path.chmod(0o600)  # before it listens
            inherit_owner(path)
            server.server_activate()
        except OSError as error:
            self._complaint.note(f"{path} cannot be made ({error.strerror})")
            return
        self._complaint.note(None)
        server.daemon_threads = True
        self._server = server
        supervised(_NAME, lambda: server.serve_forever(3600)).start()

    def stop(self) -> None:
        if self._server:
            with suppress(OSError):
                (self._folder / SOCKET_NAME).unlink()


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
