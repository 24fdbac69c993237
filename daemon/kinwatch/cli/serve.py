"""The daemon's process: its signals, its log and its memory."""

import ctypes
import os
import signal
import threading
from pathlib import Path

_M_ARENA_MAX = -8  # of glibc's malloc.h


def serve(config: Path) -> None:
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)  # a heap for each thread gains nothing under Python's lock
    hangups = threading.Event()
    signal.signal(signal.SIGHUP, lambda *_: hangups.set())  # first, or one during the start would end it

    from kinwatch.service.daemon import Daemon
    from kinwatch.storage.last_config import usable_config
    from kinwatch.system.systemd import set_up_logging
    from kinwatch.system.threads import note_death

    set_up_logging()
    threading.excepthook = note_death
    os.umask(0o077)  # whatever it writes is about someone's health
    usable, mistake = usable_config(config)
    daemon = Daemon(usable, config_path=config, mistake=mistake)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.stop())
    signal.signal(signal.SIGHUP, lambda *_: daemon.reload())
    if hangups.is_set():
        daemon.reload()
    _ask_glibc("malloc_trim", 0)  # loading a model takes several times its size for a moment
    daemon.run()


def _ask_glibc(name: str, *arguments: int) -> None:
    """With another C library, this does nothing."""
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
