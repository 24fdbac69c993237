"""The `kinwatch` command. It exits with 0, with 1 for a failure, or with 2 for a wrong call or input file."""

import io
import sys
from pathlib import Path

from kinwatch.errors import InputError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        match sys.argv[1:]:
            case ["run", "--config", config]:  # as the systemd unit calls it; this never loads Typer
                from kinwatch.cli.serve import serve

                serve(Path(config))
            case _:
                from kinwatch.cli.main import app

                app(prog_name="kinwatch")
    except InputError as error:
        print(f"kinwatch: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
