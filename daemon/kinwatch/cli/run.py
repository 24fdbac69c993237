"""`kinwatch run`."""

import os
import signal
import threading

from kinwatch.cli.options import ConfigFile


def run(config: ConfigFile) -> None:
    """Watch: listen to the broker, and raise alarms."""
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
    daemon.run()
