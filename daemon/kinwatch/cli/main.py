"""The `kinwatch` command. Exit status: 0, 1 for a failure, 2 for a wrong call, config or input file."""

import io
import sys

import typer

from kinwatch import __version__
from kinwatch.cli import bridge, learn, operate, run, setup, workstation
from kinwatch.errors import InputError

app = typer.Typer(
    help="Watches over a person who lives alone, and tells a carer when something is wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(workstation.demo)
app.command()(setup.init)
app.command()(setup.check)
app.command()(run.run)
app.command()(bridge.bridge)
operate.register(app)
learn.register(app)
app.command()(workstation.train)
app.command()(workstation.train_many)
app.command()(workstation.replay)
app.command()(workstation.report)
app.command()(workstation.evaluate)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        print(f"kinwatch {__version__}")
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="kinwatch")
    except InputError as error:
        print(f"kinwatch: {error}", file=sys.stderr)
        sys.exit(2)
