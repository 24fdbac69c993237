"""`erase`: all that kinwatch keeps of one resident or of everyone, in its folder and on the broker."""

import os
import re
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from kinwatch.alarms.escalation import without_resident
from kinwatch.errors import InputError
from kinwatch.phrases import counted
from kinwatch.service import last_config, model_fallback
from kinwatch.service.mqtt import sessions
from kinwatch.service.outgoing.dispatcher import ESCALATION
from kinwatch.service.storage import snapshots
from kinwatch.service.storage.database import (
    FILE_NAME,
    SIDE_FILES,
    DamagedError,
    Place,
    Transaction,
    Writer,
    aside_path,
    reading,
)
from kinwatch.service.storage.reserve import Reserve
from kinwatch.service.storage.state_dir import MODELS, RECORDINGS, claim
from kinwatch.service.verbs.retained import clear_retained
from kinwatch.service.verbs.site import Installation, fail


def erase(config_path: Path, resident: str | None, *, is_sure: bool) -> None:
    site = Installation(config_path, needs_config=True)
    site.check_resident(resident)
    if site.is_running:
        fail("the daemon is running, and would write it all again; stop it, then erase")
    if not is_sure:
        _confirm(resident or "every resident")
    with site.reaching_folder():
        lock = claim(site.folder) if site.folder.exists() else None
        entries = _stored(site)
        residents = (
            [resident]
            if resident
            else sorted({*site.residents, *site.with_folders(), *_stored_residents(entries)})
        )
        saved = {key: value for (scope, key), value in entries.items() if scope == sessions.SCOPE}
        tags = sessions.Tags.of(site.config, saved)
        for kind in (RECORDINGS, MODELS):
            _remove_folders(site.folder / kind, residents)
        if resident:
            _erase_resident(site, resident)
        else:
            for path in site.folder.glob(f"{FILE_NAME}*"):
                path.unlink()
        for path in site.folder.glob(f"{last_config.FILE_NAME}*"):  # the next start writes it afresh
            path.unlink()
    print(f"Erased what {site.folder} held of {', '.join(residents)}.")
    if site.mistake and site.folder.stat().st_uid != os.geteuid():
        # The service can write that copy, and must not choose which files root sends where.
        fail("the broker's retained topics remain; mend the config, and erase again")
    count = clear_retained(site.config, residents, tags, everything=resident is None)
    print(f"Removed {counted(count, 'retained topic')} from the broker.")
    if lock:
        lock.close()


def _remove_folders(parent: Path, residents: list[str]) -> None:
    """By name, since `state_dir` may be a folder that holds other things."""
    for resident in residents:
        with suppress(FileNotFoundError):
            shutil.rmtree(parent / resident)
    with suppress(OSError):
        parent.rmdir()


def _confirm(whom: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"this erases the alarms, recordings and models of {whom}, for good; add --yes")
    with suppress(EOFError):
        if input(f"Erase the alarms, recordings and models of {whom}, for good? [y/N] ").lower() in (
            "y",
            "yes",
        ):
            return
    fail("nothing was erased")


def _stored(site: Installation) -> dict[Place, bytes]:
    with suppress(FileNotFoundError, DamagedError, sqlite3.Error), reading(site.store_path) as store:
        return store.entries()
    return {}


def _stored_residents(entries: dict[Place, bytes]) -> set[str]:
    """Those who have left the config have retained topics too."""
    scopes = {scope for scope, _ in entries}
    return {each.removeprefix(snapshots.SCOPE) for each in scopes if each.startswith(snapshots.SCOPE)}


def _erase_resident(site: Installation, resident: str) -> None:
    _empty_reserve(site)
    alarm_ids = {change["id"] for change in site.history(resident)}
    with site.store() as store:
        entries = store.entries() if store else None
    if entries is not None:
        with _writing(site.store_path) as writer:
            writer.erase(resident, dict(_without(resident, alarm_ids, entries)))
    for path in sorted(site.folder.glob(f"{FILE_NAME}.damaged-*[0-9]")):
        _keep_only_others(path, resident)


def _keep_only_others(aside: Path, resident: str) -> None:
    """Nothing can be taken out of a damaged store, so it is replaced by the others' readable history."""
    others = Transaction()
    with suppress(DamagedError, sqlite3.Error), reading(aside) as store:
        for change in store.changes():
            if change.resident != resident:
                others.changes.append(change)
    if others:
        with _writing(aside_path(aside.with_name(FILE_NAME))) as writer:
            writer.write(others)
    for suffix in SIDE_FILES:
        Path(f"{aside}{suffix}").unlink(missing_ok=True)


def _empty_reserve(site: Installation) -> None:
    """Into the store, since it may hold others' alarms too."""
    if unsaved := site.unsaved():
        with _writing(site.store_path) as writer:
            writer.write(unsaved)
    Reserve(site.store_path).path.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[Writer]:
    try:
        with closing(Writer(path)) as writer:
            yield writer
    except sqlite3.Error as error:
        fail(f"{path} cannot be written ({error}); mend that, and erase again")


def _without(
    resident: str, alarm_ids: set[str], entries: dict[Place, bytes]
) -> Iterator[tuple[Place, bytes | None]]:
    """Outboxes and destinations' memories are found by the alarms that they name."""
    for (scope, key), value in entries.items():
        if (scope, key) == ESCALATION:
            yield ESCALATION, without_resident(value, resident)
        elif (scope, key) == snapshots.ROSTER:
            others = [each for each in msgspec.json.decode(value) if each != resident]
            yield snapshots.ROSTER, msgspec.json.encode(others)
        elif scope == model_fallback.SCOPE:
            if Path(key).parent.parts[-2:] == (MODELS, resident):
                yield (scope, key), None
        elif scope.startswith(snapshots.SCOPE):
            if scope == snapshots.SCOPE + resident:
                yield (scope, key), None
        elif alarm_ids.intersection(re.findall(r"[\w-]+", f"{key} {value.decode(errors='replace')}")):
            yield (scope, key), None
