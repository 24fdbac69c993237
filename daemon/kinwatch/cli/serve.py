"""The daemon's process: its signals, its log and its memory."""

import ctypes
import os
import signal
import threading
from pathlib import Path


def serve(config: Path) -> None:
    hangups = threading.Event()
    signal.signal(signal.SIGHUP, lambda *_: hangups.set())  # first, or one during the start would end it

    from kinwatch.service.config_file import load_config
    from kinwatch.service.daemon import Daemon
    from kinwatch.service.systemd import set_up_logging

    set_up_logging()
    os.umask(0o077)  # whatever it writes is about someone's health
    daemon = Daemon(load_config(config), config_path=config)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.stop())
    signal.signal(signal.SIGHUP, lambda *_: daemon.reload())
    if hangups.is_set():
        daemon.reload()
    _release_freed_memory()
    daemon.run()


def _release_freed_memory() -> None:
    """Loading a model takes several times its size for a moment, and glibc alone would keep that."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
