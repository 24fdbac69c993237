"""One resident's folder in an export."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from kinwatch.alarms.recipient import ENDED
from kinwatch.commands.export_motion import folder_name, write_motion
from kinwatch.config import Config, Resident
from kinwatch.detectors.anomaly_types import AnomalyTypes
from kinwatch.detectors.inactivity.detector import limits_by_hour_h
from kinwatch.domain.alarms import USUAL_SEVERITY, Alarm
from kinwatch.domain.positions import Position
from kinwatch.domain.saving import StateError
from kinwatch.engine.activity_log import Interval, LogSegment
from kinwatch.errors import InputError
from kinwatch.outputs.messages import iso_time
from kinwatch.storage.archive import Archive
from kinwatch.storage.export_format import ExportedResident, ExportedSensor, ExportedWearable, write_table
from kinwatch.storage.installed_models import as_installed
from kinwatch.storage.model_library import read_bundle
from kinwatch.storage.snapshots import read_piece
from kinwatch.text.quantities import counted, duration

_SEAM_S = 0.25  # between two pages, as the wall clock is trimmed


def spells_of(
    pages: Sequence[LogSegment], history: Iterable[Alarm], normal_ids: Container[str]
) -> list[Interval]:
    """In Unix time. `pages` are in order, and `normal_ids` are the alarms whose type is marked as normal."""
    start_s, end_s = pages[0].start_wall_s, max(map(end_of, pages))
    alarmed = [each for each in _alarmed(history, normal_ids, end_s) if each.end_s >= start_s]
    return sorted([*_noted(pages), *_down(pages), *alarmed], key=lambda spell: spell.start_s)


def end_of(page: LogSegment) -> float:
    return page.start_wall_s + page.length_s


def _noted(pages: Sequence[LogSegment]) -> list[Interval]:
    """Joined across pages."""
    spells: list[Interval] = []
    latest: dict[tuple[str, str], Interval] = {}
    for page in pages:
        for each in page.spells:
            spell = Interval(
                page.start_wall_s + each.start_s, page.start_wall_s + each.end_s, each.kind, each.source
            )
            earlier = latest.get((spell.kind, spell.source))
            if earlier and spell.start_s <= earlier.end_s + _SEAM_S:
                earlier.end_s = max(earlier.end_s, spell.end_s)
            else:
                latest[spell.kind, spell.source] = spell
                spells.append(spell)
    return [spell for spell in spells if spell.kind != "blind" or spell.end_s - spell.start_s > _SEAM_S]


def _down(pages: Sequence[LogSegment]) -> Iterator[Interval]:
    covered_s = 0.0
    for page, following in pairwise(pages):
        covered_s = max(covered_s, end_of(page))
        if following.start_wall_s > covered_s + _SEAM_S:
            yield Interval(covered_s, following.start_wall_s, "down")


def _alarmed(history: Iterable[Alarm], normal_ids: Container[str], end_s: float) -> Iterable[Interval]:
    """A cancelled alarm counts too: calling it false does not show that all was well."""
    spells: dict[str, Interval] = {}
    for change in history:
        if USUAL_SEVERITY[change.kind] != "maintenance" and change.id not in normal_ids:
            spell = spells.setdefault(change.id, Interval(change.wall_s, end_s, "alarm", change.kind))
            spell.end_s = max(change.wall_s if change.state in ENDED else end_s, spell.start_s)
    return spells.values()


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
