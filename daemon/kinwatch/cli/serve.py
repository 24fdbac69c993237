"""The daemon's process: its signals, its log and its memory."""

import os
import signal
import threading
from pathlib import Path

from kinwatch.system import memory


def serve(config: Path) -> None:
    memory.use_one_heap()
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
    daemon.run()
