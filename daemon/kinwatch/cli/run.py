"""`kinwatch run`."""

import logging
import os
import signal

from kinwatch.cli.options import ConfigFile


def run(config: ConfigFile) -> None:
    """Watch: listen to the broker, and raise alarms."""
    from kinwatch.service.config_file import load_config
    from kinwatch.service.daemon import Daemon

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    os.umask(0o077)  # whatever it writes is about someone's health
    daemon = Daemon(load_config(config))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.stop())
    daemon.run()
