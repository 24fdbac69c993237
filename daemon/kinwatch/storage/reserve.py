"""Room set aside beside the store, for what cannot be committed while the disk is full.

The file is only ever overwritten in place, which needs no free space. Its two halves take turns, so a power
cut spoils one at most. Each record has a number, which the store notes as it takes that record in.
"""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from kinwatch.domain.alarms import Alarm
from kinwatch.storage.database import Place, Transaction
from kinwatch.storage.state_dir import write_private

TAKEN_IN = ("service", "reserve")  # the number's place in the store
_HALF_BYTES = 128 * 1024
_MOST_ENTRY_BYTES = 8 * _HALF_BYTES  # more would not pack into a half
_MOST_ALARMS = 1000


class _Record(msgspec.Struct):
    number: int
    changes: list[Alarm]
    entries: list[tuple[Place, bytes | None]]


class Reserve:
    """The reserve file of one store. Used by one thread."""

    def __init__(self, store_path: Path) -> None:
        self.path = store_path.with_name(f"{store_path.name}.reserve")
        self._number = 0
        self._is_used = False

    def read(self, taken_in: bytes | None) -> Transaction:
        """What the store lacks, given its entry at `TAKEN_IN`."""
        records = list(self._records())
        self._number, self._is_used = int(taken_in or 0), bool(records)
        newest = max(records, key=lambda each: each.number, default=None)
        if newest is None or newest.number <= self._number:
            return Transaction()
        self._number = newest.number
        return Transaction(newest.changes, {**dict(newest.entries), **self._mark()})

    def prepare(self) -> None:
        """Once all is committed: leaves the file whole and blank, if the disk allows."""
        with suppress(OSError):
            if self._is_used or not self.path.exists() or self.path.stat().st_size < 2 * _HALF_BYTES:
                write_private(self.path, bytes(2 * _HALF_BYTES), at=0)
                self._is_used = False

    def write(self, pending: Transaction) -> Mapping[Place, bytes]:
        """All that is uncommitted, or as much as fits. Returns the entry to commit with it."""
        for changes, entries in _ever_less(pending):
            packed = zlib.compress(msgspec.msgpack.encode(_Record(self._number + 1, changes, entries)))
            if len(packed) <= _HALF_BYTES:
                with suppress(OSError):
                    self._is_used = True
                    write_private(self.path, packed, at=(self._number + 1) % 2 * _HALF_BYTES)
                    self._number += 1
                break
        return self._mark()

    def _mark(self) -> dict[Place, bytes]:
        return {TAKEN_IN: b"%d" % self._number}

    def _records(self) -> Iterator[_Record]:
        for start in (0, _HALF_BYTES):
            with suppress(OSError, zlib.error, ValueError), self.path.open("rb") as file:
                file.seek(start)
                yield msgspec.msgpack.decode(zlib.decompress(file.read(_HALF_BYTES)), type=_Record)


def _ever_less(pending: Transaction) -> Iterator[tuple[list[Alarm], list[tuple[Place, bytes | None]]]]:
    """The changes alone are enough to keep an alarm open, and its destinations are then told again."""
    if sum(len(value or b"") for value in pending.entries.values()) <= _MOST_ENTRY_BYTES:
        yield pending.changes, list(pending.entries.items())
    yield pending.changes, []
    latest = {each.id: each for each in pending.changes}.values()
    yield sorted(latest, key=lambda each: each.severity == "emergency")[-_MOST_ALARMS:], []
