"""One resident's folder in an export."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from kinwatch.alarms.alarm import Alarm
from kinwatch.config import Config, Resident
from kinwatch.detectors.inactivity import limits_by_hour_h
from kinwatch.detectors.oddities import AnomalyTypes
from kinwatch.engine.notebook import LogSegment
from kinwatch.errors import InputError
from kinwatch.outputs.messages import iso_time
from kinwatch.phrases import counted, duration
from kinwatch.positions import Position
from kinwatch.saving import StateError
from kinwatch.service.archive import Archive
from kinwatch.service.model_files import read_bundle
from kinwatch.service.model_shelf import as_installed
from kinwatch.service.storage.snapshots import read_piece
from kinwatch.service.verbs.export_files import write_table
from kinwatch.service.verbs.export_manifest import ExportedResident, ExportedSensor, ExportedWearable
from kinwatch.service.verbs.export_motion import folder_name, write_motion
from kinwatch.service.verbs.export_spells import end_of, spells_of

_Rows = Sequence[Sequence[object]]


@dataclass
class ResidentExport:
    id: str
    config: Config
    archive: Archive
    history: Sequence[Alarm]
    pieces: Mapping[str, bytes]  # their saved state
    since_wall_s: float

    def write(self, top: Path) -> ExportedResident:
        pages, folder, events = self._pages, top / self.id, self._events()
        tables = {
            "home.csv": (("time", "sensor", "value", "kind", "room"), events),
            "spells.csv": (("start", "end", "kind", "source"), self._spells()),
            "activity.csv": (("hour", "wearable", "activity", "seconds"), self._activity()),
            "limits.csv": (("time", "limit_h", "basis"), self._limits()),
            "limit_by_hour.csv": (("hour", "limit_h"), self._limit_by_hour()),
        }
        for name, (columns, rows) in tables.items():
            if rows:
                write_table(folder / name, columns, rows)
        motion_s = write_motion(self.archive.strips(self.id, self.since_wall_s), folder / "motion")
        if pages:
            motion = f"{duration(sum(motion_s.values()))} of" if any(motion_s.values()) else "no"
            recorded = duration(sum(page.length_s for page in pages))
            print(f"{folder}: {recorded}, with {counted(len(events), 'event')} and {motion} raw motion")
        return ExportedResident(
            self.id,
            self._resident.name if self._resident else None,
            bool(self._resident and self._resident.pets),
            self._iso(pages[0].start_wall_s) if pages else None,
            self._iso(max(map(end_of, pages))) if pages else None,
            self._wearables(list(motion_s)),
            list(self._sensors.values()),
        )

    @cached_property
    def _resident(self) -> Resident | None:
        """None for one who has left the config."""
        return next((each for each in self.config.residents if each.id == self.id), None)

    @cached_property
    def _pages(self) -> list[LogSegment]:
        return sorted(self.archive.pages(self.id, self.since_wall_s), key=lambda page: page.start_wall_s)

    @cached_property
    def _sensors(self) -> dict[str, ExportedSensor]:
        """Each as it was last described."""
        noted = {name: each for page in self._pages for name, each in page.sensors.items()}
        return {name: ExportedSensor(name, *each) for name, each in noted.items()} | {
            each.name: ExportedSensor(each.name, each.kind, each.room, each.pet_safe)
            for each in (self._resident.sensors if self._resident else ())
        }

    def _wearables(self, recorded: list[str]) -> list[ExportedWearable]:
        configured = self._resident.wearables if self._resident else ()
        positions = {each.name: each.position or self._bundle_position() for each in configured}
        return [
            ExportedWearable(name, positions.get(name), f"{self.id}/motion/{folder_name(name)}")
            for name in dict.fromkeys([*positions, *recorded])
        ]

    def _bundle_position(self) -> Position | None:
        with suppress(InputError):  # the daemon reports a damaged bundle
            if path := self._resident and as_installed(self.config, self._resident).model:
                return read_bundle(Path(path)).bundle.position
        return None

    def _events(self) -> _Rows:
        events = (
            (page.start_wall_s + at_s, name, on) for page in self._pages for at_s, name, on in page.events
        )
        return [
            (
                self._iso(wall_s),
                name,
                "on" if on else "off",
                self._sensors[name].kind,
                self._sensors[name].room,
            )
            for wall_s, name, on in sorted(events, key=lambda event: event[0])
        ]

    def _spells(self) -> _Rows:
        oddities = AnomalyTypes()
        with suppress(KeyError, StateError):
            oddities.restore(read_piece(self.pieces, "oddities"))
        normal_ids = {name for each in oddities.state.types if each.is_normal for name in each.alarm_ids}
        spells = spells_of(self._pages, self.history, normal_ids) if self._pages else []
        return [(self._iso(each.start_s), self._iso(each.end_s), each.kind, each.source) for each in spells]

    def _activity(self) -> _Rows:
        spent_s: dict[tuple[float, str, str], float] = defaultdict(float)
        for page in self._pages:
            middle = datetime.fromtimestamp(page.start_wall_s + page.length_s / 2, UTC).astimezone(
                self.config.zone
            )
            hour_s = middle.replace(minute=0, second=0, microsecond=0).timestamp()
            for wearable, activities in page.activity_s.items():
                for activity, seconds in activities.items():
                    spent_s[hour_s, wearable, activity] += seconds
        return [
            (self._iso(hour_s), *key, round(seconds)) for (hour_s, *key), seconds in sorted(spent_s.items())
        ]

    def _limits(self) -> _Rows:
        rows: list[tuple[str, float | None, str]] = []
        for page in self._pages:
            for at_s, hours, basis in page.limits:
                if not rows or rows[-1][1:] != (hours, basis):
                    rows.append((self._iso(page.start_wall_s + at_s), hours, basis))
        return rows

    def _limit_by_hour(self) -> _Rows:
        with suppress(KeyError, StateError):
            return list(enumerate(limits_by_hour_h(read_piece(self.pieces, "inactivity")) or ()))
        return []

    def _iso(self, wall_s: float) -> str:
        return iso_time(wall_s, self.config.zone)
