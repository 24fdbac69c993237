"""What must outlive the daemon. It is held in memory, and one thread writes it to SQLite.

A commit is waited for, but not for long: a failing or stalling disk must never hold an alarm back.
What could not be written stays pending, in the reserve too, and is written once the disk works again.
"""

import logging
import sqlite3
import threading
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path

from kinwatch.alarms.recipient import ENDED
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.phrases import phrase
from kinwatch.errors import InputError
from kinwatch.storage.database import (
    DamagedError,
    Transaction,
    Writer,
    reading,
    set_aside,
    telling_damage,
)
from kinwatch.storage.reserve import TAKEN_IN, Reserve
from kinwatch.system import clock
from kinwatch.system.threads import supervised

log = logging.getLogger(__name__)

_STALL_S = 0.5  # the longest that an alarm waits for the disk
_FAULT_AFTER_S = 10.0  # of stalling
_RETRY_S = 5.0
_CLOSE_S = 3.0
_ENDED_IDS = 1000  # that are remembered
_FORESEEN = (OSError, sqlite3.Error, DamagedError, InputError)


class Store:
    """The open alarms and keyed entries, which any thread may read or commit to."""

    def __init__(self, path: Path) -> None:
        """Nothing is written until `start`."""
        self.damage_count = 0
        self.has_read_history = False
        self._path = path
        self._entries: dict[str, dict[str, bytes]] = defaultdict(dict)
        self._open_alarms: dict[str, Alarm] = {}
        self._ended_ids: deque[str] = deque(maxlen=_ENDED_IDS)
        self._pending = Transaction()
        self._reserve = Reserve(path)
        self._submitted = self._tried = self._committed = 0  # counts of commits
        self._behind_s: float | None = None  # monotonic: since when something has waited to be written
        self._failure: str | None = None
        self._damaged_after: int | None = None  # that many commits
        self._is_damaged = self._is_unread = self._is_closing = False
        self._changed = threading.Condition()
        self._writer: Writer | None = None
        self._thread = supervised(phrase("part.store"), self._keep_writing)
        self._load()
        if not self._is_unread:
            self._pending = self._remember(self._reserve.read(self._entries[TAKEN_IN[0]].get(TAKEN_IN[1])))

    @property
    def fault(self) -> str | None:
        """Why it cannot save, if it cannot."""
        behind_s = self._behind_s
        is_stalled = behind_s is not None and clock.monotonic_s() - behind_s > _FAULT_AFTER_S
        return self._failure or ("the disk does not answer" if is_stalled else None)

    @property
    def open_alarms(self) -> list[Alarm]:
        with self._changed:
            return list(self._open_alarms.values())

    def open_alarm(self, alarm_id: str) -> Alarm | None:
        return self._open_alarms.get(alarm_id)

    def has_ended(self, alarm_id: str) -> bool:
        """Lately, and as far as it knows."""
        with self._changed:
            return alarm_id in self._ended_ids

    def scopes(self) -> list[str]:
        with self._changed:
            return [scope for scope, entries in self._entries.items() if entries]

    def read(self, scope: str) -> dict[str, bytes]:
        with self._changed:
            return dict(self._entries[scope])

    def start(self) -> None:
        self._thread.start()

    def commit(self, batch: Transaction) -> None:
        """Returns once it is on the disk, or the disk has proved too slow. Any thread may call this."""
        with self._changed:
            batch = self._remember(batch)
            if not batch or self._is_unread:
                return
            self._pending.extend(batch)
            self._submitted += 1
            ticket, self._behind_s = self._submitted, self._behind_s or clock.monotonic_s()
            self._changed.notify_all()
            left_s = self._behind_s + _STALL_S - clock.monotonic_s()
            self._changed.wait_for(lambda: self._tried >= ticket, left_s)

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
        self._thread.join(_CLOSE_S)

    def _load(self) -> None:
        try:
            with reading(self._path, alone=True) as reader:
                # Each is read before the check, even if the other fails, so that damage costs little.
                try:
                    self._remember(Transaction(changes=reader.open_alarms()))
                    self.has_read_history = True
                    self._ended_ids += reader.last_ended_ids(_ENDED_IDS)
                finally:
                    for (scope, key), value in reader.sound_entries():
                        self._entries[scope][key] = value
                reader.check()
        except FileNotFoundError:
            return
        except DamagedError as error:
            self._found_damage(error)
        except (OSError, sqlite3.Error, InputError) as error:  # the last is for a newer version's
            # Writing now would replace what it holds with less, so it is left for a later start.
            self._is_unread, self._failure = True, _cause(error)
            log.error("Cannot read %s (%s); nothing is saved until a restart", self._path, self._failure)

    def _remember(self, batch: Transaction) -> Transaction:
        """Returns the batch without what it leaves as it was."""
        for alarm in batch.changes:
            self._open_alarms[alarm.id] = alarm
            if alarm.state in ENDED:
                del self._open_alarms[alarm.id]
                self._ended_ids.append(alarm.id)
        fresh = {at: value for at, value in batch.entries.items() if self._entries[at[0]].get(at[1]) != value}
        for (scope, key), value in fresh.items():
            if value is None:
                del self._entries[scope][key]
            else:
                self._entries[scope][key] = value
        return Transaction(batch.changes, fresh, batch.expiry)

    def _keep_writing(self) -> None:
        is_last = False
        while not is_last:
            with self._changed:
                if self._failure:
                    self._changed.wait_for(
                        lambda: self._submitted > self._tried or self._is_closing, _RETRY_S
                    )
                self._changed.wait_for(lambda: self._pending or self._is_closing)
                is_last = self._is_closing
            if self._pending:
                self._attempt()
        self._disconnect()

    def _attempt(self) -> None:
        batch = Transaction()
        try:
            with telling_damage():
                writer = self._connect()
                with self._changed:
                    batch, self._pending, ticket = self._pending, Transaction(), self._submitted
                    whole = self._with_everything(batch) if writer.is_blank else batch
                writer.write(whole)
        except _FORESEEN as error:
            self._failed(batch, error)
            return
        except Exception as error:
            self._failed(batch, error)  # which keeps the batch for the thread's next start
            raise
        with self._changed:
            if self._failure:
                log.info("%s can be written again", self._path)
            self._committed, self._failure = ticket, None
            self._release(ticket)
        self._reserve.prepare()

    def _release(self, ticket: int) -> None:
        self._tried = ticket
        self._behind_s = clock.monotonic_s() if self._submitted > ticket else None
        self._changed.notify_all()

    def _failed(self, batch: Transaction, error: Exception) -> None:
        # If even the new file seems damaged, setting each aside in turn would only fill the disk.
        is_new_damage = isinstance(error, DamagedError) and self._committed != self._damaged_after
        self._disconnect()
        with self._changed:
            batch.extend(self._pending)
            self._pending = batch
            if is_new_damage:
                self._found_damage(error)
                return
            if not self._failure:
                self._failure = _cause(error)
                log.error("Cannot write %s (%s); alarms are sent all the same", self._path, self._failure)
            ticket, unsaved = self._submitted, Transaction(list(batch.changes), dict(batch.entries))
        if ticket > self._tried:
            mark = self._reserve.write(unsaved)
            with self._changed:
                self._pending.extend(self._remember(Transaction(entries={**mark})))
                self._release(ticket)

    def _connect(self) -> Writer:
        if not self._path.exists():  # SQLite would go on writing to a file that has been deleted
            self._disconnect()
        if self._is_damaged:
            log.error("The damaged store is kept as %s", set_aside(self._path))
            self._is_damaged = False
        self._writer = self._writer or Writer(self._path)
        return self._writer

    def _disconnect(self) -> None:
        if self._writer:
            with suppress(sqlite3.Error):
                self._writer.close()
        self._writer = None

    def _with_everything(self, batch: Transaction) -> Transaction:
        """For a new file, which must also get what the old one held."""
        changed = {alarm.id for alarm in batch.changes}
        earlier = [alarm for alarm in self._open_alarms.values() if alarm.id not in changed]
        scopes = self._entries.items()
        entries = {(scope, key): value for scope, each in scopes for key, value in each.items()}
        return Transaction(earlier + batch.changes, {**entries}, batch.expiry)

    def _found_damage(self, error: Exception) -> None:
        log.error("%s is damaged (%.200r); a new one is begun with what is known", self._path, str(error))
        self._is_damaged, self._damaged_after = True, self._committed
        self.damage_count += 1


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, _FORESEEN) else type(error).__name__
