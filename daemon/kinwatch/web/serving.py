"""What the board and the metrics share: a port that may be taken, and a daemon that may be stuck."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from kinwatch.config.board import Listening
from kinwatch.outputs.destination import FaultLog, Host

_RETRY_S = 0.25
_HANDOVER_S = 10.0  # after a reload, the server of the old config holds the port for a moment
_FRESH_S = 0.5
_PATIENCE_S = 3.0


def keep_serving(
    what: str, settings: Listening, host: Host, open_server: Callable[[], Callable[[], None]]
) -> None:
    """`open_server` binds, and returns what serves until the host stops. A taken port is only a fault."""
    where = f"{settings.host} port {settings.port}"
    complaint = FaultLog(f"The {what} cannot listen on {where}", f"The {what} is listening on {where}")
    overdue_s = time.monotonic() + _HANDOVER_S
    while not host.stopping.is_set():
        try:
            serve = open_server()
        except OSError as error:
            if time.monotonic() > overdue_s:
                complaint.note(f"{error.strerror}; change its `host` or `port`")
                host.trouble(f"kinwatch's {what} cannot listen on {where}: check its `host` and `port`.")
            host.stopping.wait(_RETRY_S)
        else:
            complaint.note(None)
            host.trouble(None)
            serve()


class Overview:
    """However many look, and however often, the engine is asked twice a second at most."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._answer: Future[dict[str, Any]] | None = None
        self._asked_s = 0.0
        self._lock = threading.Lock()

    def read(self) -> dict[str, Any] | None:
        """None if the engine does not answer."""
        with self._lock:
            if self._answer is None or (self._answer.done() and time.monotonic() - self._asked_s > _FRESH_S):
                self._answer, self._asked_s = self._host.overview(), time.monotonic()
            answer, left_s = self._answer, self._asked_s + _PATIENCE_S - time.monotonic()
        try:
            return answer.result(max(left_s, 0.0))
        except TimeoutError:
            return None

    def expire(self) -> None:
        """After a command, so that whoever gave it sees its effect."""
        with self._lock:
            self._answer = None
