"""Turns each resident's notebook. A thread of its own writes the pages, so that no disk delays an alarm."""

import logging
import math
import queue
import shutil
import threading
from dataclasses import dataclass, field
from pathlib import Path

from kinwatch.config import Config
from kinwatch.domain.time import DAY_S, Now
from kinwatch.engine import Engine
from kinwatch.engine.activity_log import ActivityLog, LogSegment, SampleRun
from kinwatch.storage.archive import Archive
from kinwatch.storage.database import Expiry
from kinwatch.storage.retention import Retention
from kinwatch.system.threads import supervised

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 5.0
_MOST_WAITING = 8  # turns; later ones are lost, and an export shows that time as `down`
_SPARE_BYTES = 200_000_000  # of the disk, which raw motion leaves for the store
_CLOSE_S = 3.0


@dataclass
class _Job:
    config: Config
    at: Now
    expiry: Expiry
    pages: dict[str, tuple[LogSegment, list[SampleRun]]]  # by resident
    done: threading.Event = field(default_factory=threading.Event)


class Recorder:
    """Used by the engine's thread."""

    def __init__(self, engine: Engine, config: Config, retention: Retention) -> None:
        self.trouble: str | None = None
        self._engine = engine
        self._retention = retention
        self._config = config
        self._archive = Archive(Path(config.state_dir))
        self._notebooks: dict[str, ActivityLog] = {}
        self._looked_s = -math.inf
        self._has_broker = True
        self._jobs: queue.Queue[_Job] = queue.Queue(_MOST_WAITING)
        self._size_bytes = 0
        self._trimmed_s = -math.inf
        self._thread = supervised("writing of recordings", self._keep_writing)

    def follow(self, config: Config) -> None:
        """Once the engine runs this config."""
        if not self._thread.is_alive():
            self._thread.start()
        recorded = {each.id: each for each in config.residents if each.records_events or each.record_motion}
        self._config = config
        self._turn([resident for resident in self._notebooks if resident not in recorded])
        earlier, now = self._notebooks, self._engine.now
        self._notebooks = {key: earlier.get(key) or ActivityLog(each, now) for key, each in recorded.items()}
        for resident in config.residents:
            if notebook := self._notebooks.get(resident.id):
                notebook.resident = resident
            self._engine.take_notes(resident.id, notebook)

    def look(self, *, has_broker: bool) -> None:
        """Call this as often as is handy."""
        now = self._engine.now
        if now.monotonic_s - self._looked_s >= _LOOK_EVERY_S or has_broker != self._has_broker:
            self._has_broker = has_broker
            self._look(now)
            if due := [resident for resident, notebook in self._notebooks.items() if notebook.is_due(now)]:
                self._turn(due)

    def flush(self) -> threading.Event:
        """The event is set once all that has been noted is written, or has failed to be."""
        self._look(self._engine.now)
        return self._turn(list(self._notebooks))

    def close(self) -> None:
        self.flush().wait(_CLOSE_S)

    def _look(self, now: Now) -> None:
        self._looked_s = now.monotonic_s
        for resident, notebook in self._notebooks.items():
            notebook.look(self._engine.context(resident), now, has_broker=self._has_broker)
            if notebook.wants_limit(now):
                shown = self._engine.status(resident).details["inactivity"]
                notebook.note_limit(shown["limit_h"], shown["basis"], now)

    def _turn(self, residents: list[str]) -> threading.Event:
        now = self._engine.now
        pages = {each: self._notebooks[each].turn(now) for each in residents}
        job = _Job(self._config, now, self._retention.expiry(now, self._config.history_days), pages)
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            self._report("the disk does not answer")
            job.done.set()
        return job.done

    def _keep_writing(self) -> None:
        while True:
            job = self._jobs.get()
            try:
                self._report(self._write(job))
            except OSError as error:
                self._report(error.strerror or type(error).__name__)
            except Exception as error:
                self._report(type(error).__name__)
                raise
            finally:
                job.done.set()

    def _write(self, job: _Job) -> str | None:
        """Returns what kept some of it from being written."""
        archive, config, cause = self._archive, job.config, None
        try:
            for resident, (page, runs) in job.pages.items():
                self._size_bytes += archive.add_page(resident, page)
                if runs and shutil.disk_usage(archive.folder).free < _SPARE_BYTES:
                    cause = "the disk is nearly full, so raw motion is left out"
                elif runs:
                    self._size_bytes += archive.add_motion(resident, page, runs)
        finally:
            cap_bytes = config.recordings_max_mb * 1e6
            if self._size_bytes > cap_bytes or job.at.monotonic_s - self._trimmed_s >= DAY_S:
                self._size_bytes = archive.trim(cap_bytes, job.expiry)
                self._trimmed_s = job.at.monotonic_s
        return cause

    def _report(self, cause: str | None) -> None:
        if cause and cause != self.trouble:
            log.warning("Cannot record in %s (%s); watching goes on", self._archive.folder, cause)
        self.trouble = cause
