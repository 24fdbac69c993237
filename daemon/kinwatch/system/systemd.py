"""What a service tells systemd, and where its log goes. Outside systemd, it tells nothing.

The notifications are datagrams (sd_notify(3)) and are sent from here, so that they need no extra.
"""

import faulthandler
import logging
import math
import os
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module

from kinwatch.system import clock, memory

log = logging.getLogger(__name__)

_SYSLOG_PRIORITY = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}
_FEEDS_IN_A_TIMEOUT = 4


class Notifier:
    """Tells systemd how the service is. It never blocks or raises, so the main loop may call it."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._own_timeout_s = _own_timeout_s()
        self._feed_every_s = (_watchdog_timeout_s() or self._own_timeout_s) / _FEEDS_IN_A_TIMEOUT
        self._fed_s = -math.inf
        self._limit_mb = memory.own_limit_mb()
        self._status: str | None = None

    def ready(self, status: str | None = None) -> None:
        """Once the start is complete, and again at the end of each reload, whatever its outcome."""
        if status is not None:
            self.status(status)
        self._send("READY=1", patience_s=1.0)

    def status(self, text: str) -> None:
        """The line that `systemctl status` shows. Only a change is sent."""
        if text != self._status and self._send(f"STATUS={' '.join(text.split())[:500]}"):
            self._status = text

    def feed_watchdog(self) -> None:
        """Call this from the work itself, at any rate, and never from a timer of its own."""
        now_s = clock.monotonic_s()
        is_due = self._feed_every_s and now_s - self._fed_s >= self._feed_every_s
        if is_due and self._own_timeout_s:
            faulthandler.dump_traceback_later(self._own_timeout_s, exit=True)  # replaces the last one
            self._fed_s = now_s
        if is_due and self._send("WATCHDOG=trigger" if self._is_over_limit() else "WATCHDOG=1"):
            self._fed_s = now_s

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _is_over_limit(self) -> bool:
        with suppress(OSError):
            if self._limit_mb and (now_mb := memory.used_mb()) > self._limit_mb:
                log.critical(
                    "Restarting, since %d MB of memory are in use; if a large site needs that, raise %s",
                    now_mb,
                    memory.VARIABLE,
                )
                return True
        return False

    def _send(self, message: str, patience_s: float = 0.0) -> bool:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.settimeout(patience_s)
                link.connect(self._address)
                link.send(message.encode(errors="replace"))
                return True
        return False


def set_up_logging(identifier: str = "kinwatch") -> None:
    """To the journal if standard error leads there, and otherwise as lines with the time.

    With systemd-python, each key of a record's `extra` becomes a field of its own; write it in capitals.
    """
    faulthandler.enable()  # the watchdog kills with SIGABRT, and the log then shows where it hung
    handler: logging.Handler = logging.StreamHandler()
    if not _is_journal_stream():
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    elif _has_systemd_python():
        handler = import_module("systemd.journal").JournalHandler(SYSLOG_IDENTIFIER=identifier)
        handler.setFormatter(logging.Formatter())  # or the level and the logger's name would go in front
    else:
        handler.setFormatter(_PriorityPrefix())
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler])


class _PriorityPrefix(logging.Formatter):
    """The journal takes each line's priority from `<N>` at its start."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{_SYSLOG_PRIORITY.get(record.levelno, 7)}>"
        return "\n".join(prefix + line for line in super().format(record).splitlines())


def _watchdog_timeout_s() -> float:
    """0 if there is no watchdog for this process."""
    timeout_us = os.environ.get("WATCHDOG_USEC", "")
    is_ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    return int(timeout_us) / 1e6 if is_ours and timeout_us.isdecimal() else 0.0


def _own_timeout_s() -> int:
    """For a container, whose engine restarts a process that ends but not one that freezes. 0 is none."""
    timeout_s = os.environ.get("KINWATCH_WATCHDOG_S", "")
    return int(timeout_s) if timeout_s.isdecimal() else 0


def _is_journal_stream() -> bool:
    """The variable alone proves nothing: a desktop's terminals inherit it."""
    stream = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def _has_systemd_python() -> bool:
    try:
        import_module("systemd.daemon")  # `systemd` alone would be found in any folder of that name
    except ImportError:
        return False
    return True
