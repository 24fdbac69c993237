"""Progress bars, and files written whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import progress as bars
from rich.console import Console

from kinwatch.errors import InputError
from kinwatch_training.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error. Where that is no terminal, each task gets one line as it starts."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as display:
        bar = display.add_task("")
        seen: set[str] = set()

        def show(task: str, done: float) -> None:
            if not console.is_terminal and task not in seen:
                seen.add(task)
                console.print(f"{task}...", soft_wrap=True)
            display.update(bar, description=task, completed=100 * done)

        yield show


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Before long work, so that none is wasted."""
    if path.is_dir():
        raise InputError(f"{path}: it is a folder; give the name of a file")
    if path.exists() and any(_is_part_of(path, each) for each in inputs):
        raise InputError(f"{path}: it is one of the inputs, and would be overwritten; give another name")
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise InputError(f"{path}: its folder is missing or cannot be written to; create it, or give another")


def _is_part_of(path: Path, given: Path) -> bool:
    if given.is_dir():  # an export, beside whose tables a page or a bundle may be kept
        is_table = path.name.endswith((".csv", ".json", ".jsonl", "_ACC.txt"))
        return is_table and path.resolve().is_relative_to(given.resolve())
    return given.exists() and path.samefile(given)


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    """What was there stays until the new file is complete. Only its owner can read a `private` one."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_bytes(content)
            return
        unfinished.touch(0o600 if private else 0o666, exist_ok=False)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        unfinished.unlink(missing_ok=True)
        raise InputError(f"{path}: {error.strerror}; free some space, or give another name") from error
