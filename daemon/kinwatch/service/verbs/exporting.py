"""`export`: what kinwatch keeps, as files that other programs read."""

import csv
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from kinwatch.errors import InputError
from kinwatch.phrases import counted
from kinwatch.service.state_dir import make_private_folder
from kinwatch.service.verbs.site import Site

_COLUMNS = (
    "time",
    "id",
    "resident",
    "name",
    "kind",
    "severity",
    "state",
    "by",
    "reason",
    "location",
    "sensor",
    "last_activity",
)


def export_alarms(site: Site, resident: str | None, folder: Path) -> str:
    count = 0
    # The byte-order mark tells a spreadsheet that it is UTF-8.
    with create(folder / "alarms.csv", "utf-8-sig") as table, create(folder / "alarms.jsonl") as lines:
        rows = csv.writer(table)
        rows.writerow(_COLUMNS)
        for change in site.history(resident):
            rows.writerow(as_text_cell(change.get(column, "")) for column in _COLUMNS)
            lines.write(json.dumps(change) + "\n")
            count += 1
    return f"alarms.csv and alarms.jsonl: {counted(count, 'change')} of alarms"


# Each writes its files for one resident, or for all, and says what it wrote.
PARTS: tuple[Callable[[Site, str | None, Path], str], ...] = (export_alarms,)


def export(config_path: Path, folder: Path, resident: str | None) -> None:
    site = Site(config_path, needs_config=True)
    site.check_resident(resident)
    try:
        make_private_folder(folder)
        if any(folder.iterdir()):
            raise InputError(
                f"{folder}: it is not empty, and an export overwrites nothing; name a new folder"
            )
        for part in PARTS:
            print(f"{folder}{os.sep}{part(site, resident, folder)}")
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror}; name another folder") from error


def create(path: Path, encoding: str = "utf-8") -> TextIO:
    """A new file that only its owner can read."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    return os.fdopen(descriptor, "w", encoding=encoding, newline="")


def as_text_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it as text."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text
