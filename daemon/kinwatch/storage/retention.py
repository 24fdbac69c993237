"""What is old enough to delete. The wall clock never decides that alone, since it can be years out.

A record must be `history_days` old by the wall clock, and also by the time for which kinwatch has run since
the clock last showed that day. Running time needs no network, and nothing can set it.
"""

import math
from contextlib import suppress
from pathlib import Path

import msgspec

from kinwatch.domain.time import DAY_S, HOUR_S, Now
from kinwatch.storage.database import FILE_NAME, Expiry, Transaction
from kinwatch.storage.store import Store

_PLACE = ("service", "days")
_NOTE_EVERY_S = HOUR_S


class _Days(msgspec.Struct):
    began: Now  # on the engine's clock; what is from before is no newer than its wall time
    seen_s: dict[int, float] = {}  # by days since 1970: when the wall clock last showed that day


class Retention:
    """Decides which records have expired. Used by the engine's thread, with the engine's clock."""

    def __init__(self, store: Store, folder: Path) -> None:
        """Make this before anything is written in the folder."""
        self._days: _Days | None = None
        self._written_wall_s = math.inf
        with suppress(KeyError, msgspec.DecodeError):
            self._days = msgspec.json.decode(store.read(_PLACE[0])[_PLACE[1]], type=_Days)
        with suppress(OSError):
            store_path = folder / FILE_NAME
            self._written_wall_s = (store_path if store_path.exists() else folder).stat().st_mtime

    def note(self, now: Now, history_days: float, batch: Transaction) -> None:
        """Call this with each commit."""
        days, today = self._since(now), int(now.wall_s // DAY_S)
        if now.monotonic_s - days.seen_s.get(today, -math.inf) >= _NOTE_EVERY_S:
            days.seen_s = _recent(days, now, history_days) | {today: now.monotonic_s}
            batch.entries[_PLACE] = msgspec.json.encode(days)

    def expiry(self, now: Now, history_days: float) -> Expiry:
        days, history_s = self._since(now), history_days * DAY_S
        run_s = now.monotonic_s - days.began.monotonic_s
        wall_s = now.wall_s if run_s > history_s else min(now.wall_s, days.began.wall_s + run_s)
        return Expiry(wall_s - history_s, frozenset(_recent(days, now, history_days)))

    def _since(self, now: Now) -> _Days:
        self._days = self._days or _Days(Now(now.monotonic_s, min(now.wall_s, self._written_wall_s)))
        return self._days


def _recent(days: _Days, now: Now, history_days: float) -> dict[int, float]:
    oldest_s = now.monotonic_s - history_days * DAY_S - _NOTE_EVERY_S
    return {day: at_s for day, at_s in days.seen_s.items() if at_s >= oldest_s}
