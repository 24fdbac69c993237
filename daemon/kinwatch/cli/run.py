"""`kinwatch run`."""

import logging
import signal

from kinwatch.cli.options import ConfigFile


def run(config: ConfigFile) -> None:
    """Watch: listen to the broker, and raise alarms."""
    from kinwatch.service.config_file import load_config
    from kinwatch.service.daemon import Daemon

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    daemon = Daemon(load_config(config))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.stop())
    daemon.run()
