"""No thread fails unseen.

A failure is logged with its traceback and raises `monitor_fault`. A `supervised` thread then starts again.
Any other thread cannot be restarted, so its death stops the watchdog's feed, and systemd restarts the daemon.
Like the threads themselves, what is noted here belongs to the whole process.
"""

import logging
import threading
import traceback
from collections.abc import Callable

from kinwatch.domain.phrases import Phrase, phrase
from kinwatch.system import clock
from kinwatch.text.language import ENGLISH

log = logging.getLogger(__name__)

_PAUSE_S = (0.25, 10.0)  # before a new start: the first, and the longest

_failed: set[Phrase] = set()
_dead: set[Phrase] = set()


def supervised(
    name: Phrase, work: Callable[[], object], stopping: threading.Event | None = None
) -> threading.Thread:
    """Not yet started. It calls `work` again after each failure, until that returns or `stopping` is set.

    Carers read `name`, as in "kinwatch's connection for buttons has failed".
    """
    stopping = stopping or threading.Event()

    def keep_running() -> None:
        pause_s = _PAUSE_S[0]
        while not stopping.is_set():
            started_s = clock.monotonic_s()
            try:
                work()
            except Exception as error:
                note_failure(name, error)
            else:
                return
            has_run_long = clock.monotonic_s() - started_s > _PAUSE_S[1]
            pause_s = _PAUSE_S[0] if has_run_long else min(2 * pause_s, _PAUSE_S[1])
            stopping.wait(pause_s)

    return threading.Thread(target=keep_running, name=ENGLISH.say(name), daemon=True)


def note_failure(name: Phrase, error: BaseException) -> None:
    """For a bug that the caller catches and recovers from. Any thread may call this."""
    frames = "".join(traceback.format_tb(error.__traceback__))  # alone: the error's text might hold a secret
    log.error("The %s has failed with %s:\n%s", ENGLISH.say(name), type(error).__name__, frames.rstrip())
    _failed.add(name)


def note_death(death: threading.ExceptHookArgs) -> None:
    """The process's `threading.excepthook`."""
    name = phrase("part.thread", name=death.thread.name) if death.thread else phrase("part.library_thread")
    note_failure(name, death.exc_value or death.exc_type())
    _dead.add(name)


def any_dead() -> bool:
    return bool(_dead)


def take_failures() -> list[Phrase]:
    """The names of what has failed since the last call, and of what is dead. For one thread alone."""
    return [*(_failed.pop() for _ in range(len(_failed))), *_dead]
