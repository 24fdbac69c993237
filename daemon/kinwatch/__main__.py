"""Where the `kinwatch` command starts."""

import sys
from pathlib import Path

from kinwatch.errors import InputError


def main() -> None:
    match sys.argv[1:]:
        case ["run", "--config", config]:
            _run_without_typer(Path(config))
        case _:
            import kinwatch.cli.main

            kinwatch.cli.main.main()


def _run_without_typer(config: Path) -> None:
    """The systemd unit calls it this way. `run` in `cli/main.py` sends every other spelling here."""
    from kinwatch.cli.serve import serve

    try:
        serve(config)
    except InputError as error:
        print(f"kinwatch: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
