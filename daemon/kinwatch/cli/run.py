"""`kinwatch run`."""

from kinwatch.cli.options import ConfigFile
from kinwatch.cli.serve import serve


def run(config: ConfigFile) -> None:
    """Watch: listen to the broker, and raise alarms."""
    serve(config)
