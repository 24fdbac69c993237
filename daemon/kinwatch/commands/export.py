"""`export`: what kinwatch keeps, as files that other programs read."""

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from kinwatch.commands.export_resident import ResidentExport
from kinwatch.commands.installation import Installation
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.time import DAY_S
from kinwatch.errors import InputError
from kinwatch.outputs.messages import alarm_message, iso_time
from kinwatch.service.control.socket import Request
from kinwatch.storage import snapshots
from kinwatch.storage.archive import Archive
from kinwatch.storage.export_format import FORMAT, MANIFEST, Manifest, create, write_table
from kinwatch.storage.state_dir import make_private_folder
from kinwatch.text.quantities import counted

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
    "count",
)


def export(config_path: Path, folder: Path, resident: str | None, days: float | None) -> None:
    site = Installation(config_path, needs_config=True)
    site.check_resident(resident)
    if days is not None and not days > 0:
        raise InputError("--days must be above 0")
    if site.is_running and (trouble := site.ask(Request("save"))["trouble"]):
        print(f"The latest may be missing: {trouble}.", file=sys.stderr)
    try:
        make_private_folder(folder)
        if any(folder.iterdir()):
            raise InputError(
                f"{folder}: it is not empty, and an export overwrites nothing; name a new folder"
            )
        _write(site, folder, resident, time.time() - days * DAY_S if days else 0.0)
    except OSError as error:
        remedy = "name another folder, or export less with --days"
        raise InputError(f"{error.filename or folder}: {error.strerror}; {remedy}") from error


def _write(site: Installation, folder: Path, resident: str | None, since_wall_s: float) -> None:
    with site.store() as store:
        history = [each for each in store.changes() if resident in (None, each.resident)] if store else []
        entries = store.entries() if store else {}
    _write_alarms(history, site.zone, folder)
    histories: dict[str, list[Alarm]] = defaultdict(list)
    for change in history:
        histories[change.resident].append(change)
    pieces: dict[str, dict[str, bytes]] = defaultdict(dict)
    for (scope, key), value in entries.items():
        pieces[scope][key] = value
    archive = Archive(site.folder)
    everyone = dict.fromkeys([*site.residents, *site.with_folders(), *histories])
    residents = [
        ResidentExport(
            each, site.config, archive, histories[each], pieces[snapshots.SCOPE + each], since_wall_s
        ).write(folder)
        for each in ([resident] if resident else everyone)
    ]
    if archive.skipped:
        print(f"Skipped {counted(archive.skipped, 'damaged piece')} of the recordings.", file=sys.stderr)
    manifest = Manifest(
        FORMAT, iso_time(time.time(), site.zone), site.config.timezone or _system_zone(), residents
    )
    with create(folder / MANIFEST) as file:  # last, so that half an export is never taken for a whole one
        file.write(msgspec.json.format(msgspec.json.encode(manifest)).decode() + "\n")


def _write_alarms(history: Sequence[Alarm], zone: ZoneInfo | None, folder: Path) -> None:
    with create(folder / "alarms.jsonl") as lines:
        lines.writelines(json.dumps(alarm_message(change, zone)) + "\n" for change in history)
    messages = (alarm_message(change, zone) for change in history)
    write_table(folder / "alarms.csv", _COLUMNS, ([each.get(key) for key in _COLUMNS] for each in messages))
    print(f"{folder}{os.sep}alarms.csv and alarms.jsonl: {counted(len(history), 'change')} of alarms")


def _system_zone() -> str | None:
    """So that a workstation elsewhere learns the home's hours, and not its own."""
    name = os.environ.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve())
    with suppress(ValueError, OSError, ZoneInfoNotFoundError):
        return ZoneInfo(name.rpartition("zoneinfo/")[2]).key
    return None
