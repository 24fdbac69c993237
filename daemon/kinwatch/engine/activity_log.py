"""What is noted of a resident's life, a page at a time, for training and reports.

Until a page is turned its times are the engine's, so a wall clock that is set meanwhile dates it rightly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import msgspec

from kinwatch.config import Resident, Sensor
from kinwatch.detectors.context import Context, WearableContext
from kinwatch.detectors.home import HomeEvent, shows_activity
from kinwatch.domain.arrays import Floats
from kinwatch.domain.sensor_kinds import SensorKind
from kinwatch.domain.time import MINUTE_S, Now
from kinwatch.motion.stream import WindowBatch
from kinwatch.motion.windows import HOP, RATE_HZ

IntervalKind: TypeAlias = Literal["away", "visitor", "down", "blind", "unheard", "not_worn", "alarm"]

PAGE_S = 15 * MINUTE_S  # which divides the hours of every time zone
_LIMIT_EVERY_S = 5 * MINUTE_S
_MOST_EVENTS, _MOST_HOPS = 5000, 4000  # on a page, which a flood would otherwise fill the memory with
_DRIFT_S = 30.0  # from a wearable's clock to the engine's, before its samples are dated afresh
_HOP_S = HOP / RATE_HZ


class Interval(msgspec.Struct, array_like=True):
    """A time that was not ordinary watched life."""

    start_s: float
    end_s: float
    kind: IntervalKind
    source: str = ""


class LogSegment(msgspec.Struct, omit_defaults=True):
    """Times count from its start."""

    start_wall_s: float = 0.0
    length_s: float = 0.0
    events: list[tuple[float, str, bool]] = []  # time, sensor, on
    values: list[tuple[float, str, float]] = []  # time, sensor, what it measured
    sensors: dict[str, tuple[SensorKind, str | None]] = {}  # with the room, as they may leave the config
    spells: list[Interval] = []
    activity_s: dict[str, dict[str, float]] = {}  # by wearable and activity
    limits: list[tuple[float, float | None, str]] = []  # time, hours, basis


@dataclass(slots=True)
class SampleRun:
    """A wearable's samples at `RATE_HZ`, with no gap."""

    wearable: str
    start_s: float  # from the start of the page
    hops_g: list[Floats] = field(default_factory=list)


@dataclass(slots=True)
class _Pen:
    to_engine_s: float  # what to add to the stream's clock
    next_s: float = 0.0  # on that clock: the end of the window that would go on with the run
    run: SampleRun | None = None
    least_late_s: float = math.inf  # on this page: a backlog is late for a while, but a slow clock always


class ActivityLog:
    def __init__(self, resident: Resident, now: Now) -> None:
        self.resident = resident
        self._pens: dict[str, _Pen] = {}
        self._on: set[str] = set()
        self._looked_s = now.monotonic_s
        self._spells: dict[tuple[IntervalKind, str], Interval] = {}  # those that still last
        self._begin(now)

    def is_due(self, now: Now) -> bool:
        is_full = len(self._page.events) + len(self._page.values) >= _MOST_EVENTS or self._hops >= _MOST_HOPS
        return is_full or now.wall_s // PAGE_S != self._began.wall_s // PAGE_S

    def note_event(self, event: HomeEvent, now: Now) -> None:
        sensor = event.sensor
        # A state that was merely found has no time. But without its "off", a motion sensor would seem stuck.
        has_cleared = sensor.name in self._on and not (
            event.active or shows_activity(sensor, False, pets=False)
        )
        if self.resident.records_events and (event.is_news or has_cleared):
            self._page.events.append((self._since(now), sensor.name, event.active))
            self._page.sensors[sensor.name] = sensor.kind, sensor.room
            (self._on.add if event.active else self._on.discard)(sensor.name)

    def note_value(self, sensor: Sensor, value: float, now: Now) -> None:
        if self.resident.records_events:
            self._page.values.append((self._since(now), sensor.name, value))
            self._page.sensors[sensor.name] = sensor.kind, sensor.room

    def note_motion(self, wearable: str, cut: WindowBatch, seen: WearableContext, now: Now) -> None:
        """After the detectors have seen the cut."""
        count = len(cut.windows)
        if not (count and seen.usable) or cut.windows.padded_after[0]:
            return
        if self.resident.records_events and (activity := seen.activity if seen.worn else "not_worn"):
            spent_s = self._page.activity_s.setdefault(wearable, {})
            spent_s[activity] = spent_s.get(activity, 0.0) + count * _HOP_S
        if self.resident.record_motion:
            self._run_for(wearable, cut, now).hops_g += list(cut.windows.accel_g[:, -HOP:].copy())
            self._hops += count

    def look(self, context: Context, now: Now, *, has_broker: bool) -> None:
        """Spells begin and end when this is called."""
        at_s, page, earlier = self._since(now), self._page, self._spells
        keys = list(current_spells(context, has_broker))
        if context.lost_s is not None and context.lost_s > self._looked_s:
            keys.append(("blind", "overload"))
        self._looked_s = now.monotonic_s
        for spell in earlier.values():
            spell.end_s = at_s
        self._spells = {key: earlier.get(key) or Interval(at_s, at_s, *key) for key in keys}
        page.spells += [spell for key, spell in self._spells.items() if key not in earlier]

    def wants_limit(self, now: Now) -> bool:
        limits = self._page.limits
        return self.resident.records_events and (
            not limits or self._since(now) - limits[-1][0] >= _LIMIT_EVERY_S
        )

    def note_limit(self, hours: float | None, basis: str, now: Now) -> None:
        self._page.limits.append((self._since(now), hours, basis))

    def turn(self, now: Now) -> tuple[LogSegment, list[SampleRun]]:
        """Hand over what has been noted, and begin afresh."""
        page, runs = self._page, self._runs
        page.length_s = self._since(now)
        page.start_wall_s = round(now.wall_s - page.length_s, 3)
        for spell in self._spells.values():
            spell.end_s = page.length_s
        self._begin(now)
        return page, runs

    def _begin(self, now: Now) -> None:
        self._spells = {key: Interval(0.0, 0.0, *key) for key in self._spells}
        self._began, self._page, self._hops = now, LogSegment(spells=list(self._spells.values())), 0
        self._runs: list[SampleRun] = []
        for pen in self._pens.values():
            if _DRIFT_S < pen.least_late_s < math.inf:
                pen.to_engine_s += pen.least_late_s
            pen.run, pen.least_late_s = None, math.inf

    def _since(self, now: Now) -> float:
        return round(now.monotonic_s - self._began.monotonic_s, 3)

    def _run_for(self, wearable: str, cut: WindowBatch, now: Now) -> SampleRun:
        to_engine_s = cut.to_wall_s - now.wall_s + now.monotonic_s
        pen = self._pens.get(wearable)
        if pen is None or pen.to_engine_s - to_engine_s > _DRIFT_S or cut.first_end_s < pen.next_s - _DRIFT_S:
            pen = self._pens[wearable] = _Pen(to_engine_s)
        pen.least_late_s = min(pen.least_late_s, to_engine_s - pen.to_engine_s)
        if pen.run is None or abs(cut.first_end_s - pen.next_s) > 0.5 / RATE_HZ:
            first_s = cut.first_end_s - (HOP - 1) / RATE_HZ + pen.to_engine_s
            pen.run = SampleRun(wearable, first_s - self._began.monotonic_s)
            self._runs.append(pen.run)
        pen.next_s = cut.first_end_s + len(cut.windows) * _HOP_S
        return pen.run


def current_spells(context: Context, has_broker: bool) -> Iterator[tuple[IntervalKind, str]]:
    if context.mode != "home":
        yield context.mode, ""
    if not has_broker:
        yield "blind", "broker"
        return
    if context.wholly_blind and context.has_watchers:
        yield "blind", ""
    for name, is_heard in context.sensors_heard.items():
        if not is_heard:
            yield "unheard", name
    for name, wearable in context.wearables.items():
        if wearable.silent or not wearable.usable:
            yield "unheard", name
        elif not wearable.worn:
            yield "not_worn", name
