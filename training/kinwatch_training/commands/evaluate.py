"""`kinwatch evaluate`."""

from pathlib import Path

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table as Grid

from kinwatch import __version__
from kinwatch.errors import InputError
from kinwatch_training.commands.terminal import check_writable, progress_bar, write_whole
from kinwatch_training.evaluation.protocols import PROTOCOLS
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Figure, Table
from kinwatch_training.report.evaluation_page import columns_of, evaluation_page, in_words


def evaluate_folder(
    data_dir: Path,
    only: list[str] | None,
    *,
    quick: bool,
    as_json: bool,
    out: Path | None,
    html: Path | None,
    seed: int,
) -> None:
    if unknown := set(only or ()) - set(PROTOCOLS):
        raise InputError(f"there is no protocol {min(unknown)!r}; choose from {', '.join(PROTOCOLS)}")
    if out and html and out.resolve() == html.resolve():
        raise InputError(f"{out}: --out and --html name one file; give each its own")
    for path in filter(None, (out, html)):
        check_writable(path)
    results: dict[str, list[Table]] = {}
    missing: dict[str, InputError] = {}
    for name in only or PROTOCOLS:
        try:
            with progress_bar() as progress:
                results[name] = PROTOCOLS[name](Evaluation(data_dir, quick, seed, jobs=-1, progress=progress))
        except InputError as error:  # a set that is missing must not cost the figures of the others
            missing[name] = error
            Console(stderr=True, markup=False).print(f"Skipped {name}: {error}", soft_wrap=True)
        for table in () if as_json else results.get(name, ()):
            print_table(table)
    if not results:
        raise next(iter(missing.values()))
    document = {"kinwatch": __version__, "seed": seed, "quick": quick, "protocols": results}
    text = msgspec.json.format(msgspec.json.encode(document))
    if as_json:
        print(text.decode())
    if out:
        write_whole(out, text)
    if html:
        write_whole(html, evaluation_page(results, list(missing), seed=seed, quick=quick))


def print_table(table: Table) -> None:
    columns = columns_of(table)
    grid = Grid("", *columns, box=box.MARKDOWN)
    for row in table.rows:
        grid.add_row(
            row.name, *(describe(row.figures[each]) if each in row.figures else "" for each in columns)
        )
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 400  # so that a file gets one line for each row
    console.print(table.title, style="bold")
    console.print(grid)
    if table.note:
        console.print(table.note + "\n", soft_wrap=True)


def describe(figure: Figure) -> str:
    """Such as "98.1% (96.5 to 99.2; 412 of 420)"."""
    value, basis = in_words(figure)
    return f"{value} ({basis})"
