"""One resident: their devices, what their detectors share, and their alarms."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import msgspec

from kinwatch.alarms.alarm import Alarm
from kinwatch.alarms.book import AlarmBook
from kinwatch.clock import Now
from kinwatch.config import Resident
from kinwatch.detectors.context import Context, Mode
from kinwatch.detectors.faults import Faults
from kinwatch.detectors.findings import Finding
from kinwatch.engine.watch import ModelSet, Tracer, Watch
from kinwatch.inputs.readings import AlarmCommand, Fault
from kinwatch.saving import Saved, StateError, Stateful

ErrorHandler: TypeAlias = Callable[[str, Exception], None]


class Status(msgspec.Struct, frozen=True):
    activity: str | None
    mode: Mode
    alarms: list[Alarm]


class Household:
    def __init__(
        self,
        resident: Resident,
        model_sets: Mapping[str, ModelSet],
        *,
        resolve_emergencies: bool,
        on_error: ErrorHandler,
        tracer: Tracer | None,
    ) -> None:
        self.id = resident.id
        self.context = Context()
        self.watches = {
            wearable.name: Watch(wearable, model_sets[wearable.name], self.context, tracer)
            for wearable in resident.wearables
        }
        self.now = Now(0.0, 0.0)
        self.changes: list[Alarm] = []  # the engine takes these at the end of each step
        self._book = AlarmBook(resident, self.context, resolve_emergencies=resolve_emergencies)
        self._faults = Faults()
        self._on_error = on_error

    def status(self) -> Status:
        activities = (wearable.activity for wearable in self.context.wearables.values() if wearable.worn)
        return Status(next(filter(None, activities), None), self.context.mode, self._book.open_alarms)

    def take(self, reading: AlarmCommand | Fault) -> None:
        if isinstance(reading, AlarmCommand):
            self.changes += self._book.obey(reading, self.now.wall_s)
        else:
            self._record(self._faults.report(reading, self.now), "faults")

    def tick(self) -> None:
        self._record(self._faults.tick(self.now), "faults")

    def found(self, finding: Finding, detector: str) -> None:
        self.changes += self._book.record(finding, detector)

    def failed(self, what: str, error: Exception) -> None:
        self._on_error(what, error)
        self.take(Fault(self.id, what, f"kinwatch's {what} has failed, so it may miss something."))

    def save(self) -> dict[str, Saved]:
        return {key: piece.save() for key, piece in self._pieces().items()}

    def restore(self, saved: Mapping[str, Saved]) -> None:
        """Take up what still applies. One damaged piece does not cost the others."""
        restored, errors = set(), []
        for key, piece in self._pieces().items():
            if key in saved:
                try:
                    piece.restore(saved[key])
                    restored.add(key)
                except StateError as error:
                    errors.append(error)
        self.changes += self._book.end_orphans(restored, self.now.wall_s)
        for failure in errors:
            self.failed("memory of earlier events", failure)

    def _record(self, findings: Iterable[Finding], detector: str) -> None:
        for finding in findings:
            self.found(finding, detector)

    def _pieces(self) -> dict[str, Stateful[Any]]:
        pieces: dict[str, Stateful[Any]] = {"alarms": self._book, "faults": self._faults}
        for watch in self.watches.values():
            pieces[f"{watch.name}/stream"] = watch.stream
            pieces |= {slot.key: slot.detector for slot in watch.slots}
        return pieces
