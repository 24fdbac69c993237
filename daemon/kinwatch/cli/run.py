"""`kinwatch run`, when it is not typed in the one way that `__main__` starts at once."""

import os
import sys

from kinwatch.cli.options import ConfigFile


def run(config: ConfigFile) -> None:
    """Watch: listen to the broker, and raise alarms."""
    # The same process, begun again without Typer, which would hold 11 MB for as long as the daemon runs.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "kinwatch", "run", "--config", str(config)])
