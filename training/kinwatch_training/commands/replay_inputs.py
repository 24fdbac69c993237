"""Turns loaded recordings into the engine's input, for `replay` and `report`."""

import heapq
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.positions import Position
from kinwatch_training.captured import capture_timeline
from kinwatch_training.commands.loading import DropNotes, Loaded, choose_resident, join_homes
from kinwatch_training.progress import Progress
from kinwatch_training.readers.capture import Capture
from kinwatch_training.recordings import HomeRecording, WearableRecording
from kinwatch_training.replay import TimedReading, messages, reports


@dataclass(frozen=True)
class ReplayInput:
    """The config and the readings for one run of the engine."""

    config: Config
    timeline: Iterable[TimedReading]
    span_s: tuple[float, float]


def plan_runs(
    loaded: Loaded, config: Config | None, who: str | None, model: Path | None, position: Position | None
) -> list[ReplayInput]:
    runs = list(_recorded_runs(loaded, config, who, model, position))
    if config and loaded.captures:
        runs.append(_captured_run(loaded.capture(), config, who, model, position))
    return runs


def _recorded_runs(
    loaded: Loaded, config: Config | None, who: str | None, model: Path | None, position: Position | None
) -> Iterator[ReplayInput]:
    home = join_homes(loaded.homes) if loaded.homes else None
    for lane in _lanes(loaded.wearables) or ([[]] if home else []):
        resident = _overridden(
            _recorded(choose_resident(config, who), bool(lane), home, position), model, position
        )
        alone = Config(residents=(resident,), timezone=config.timezone if config else None)
        yield ReplayInput(alone, _timeline(resident, lane, home), _span_s(lane, home))
        home = None


def _captured_run(
    capture: Capture, config: Config, who: str | None, model: Path | None, position: Position | None
) -> ReplayInput:
    if resident := choose_resident(config, who) if who or model or position else None:
        config = Config(residents=(_overridden(resident, model, position),), timezone=config.timezone)
    return ReplayInput(config, capture_timeline(capture, config, DropNotes()), capture.span_s)


def _overridden(resident: Resident, model: Path | None, position: Position | None) -> Resident:
    wearables = tuple(replace(each, position=position or each.position) for each in resident.wearables)
    return replace(resident, wearables=wearables, model=str(model) if model else resident.model)


def _lanes(recordings: Sequence[WearableRecording]) -> list[list[WearableRecording]]:
    """Recordings that follow one another are one stream. One that overlaps them is replayed on its own."""
    lanes: list[list[WearableRecording]] = []
    for recording in sorted(recordings, key=lambda each: float(each.times_s[0])):
        free = next((lane for lane in lanes if lane[-1].times_s[-1] < recording.times_s[0]), None)
        if free is None:
            lanes.append([recording])
        else:
            free.append(recording)
    return lanes


def _recorded(
    configured: Resident | None, worn: bool, home: HomeRecording | None, position: Position | None
) -> Resident:
    """The config's resident with just the devices that were recorded: the others would only seem silent."""
    known = sorted(configured.wearables if configured else (), key=lambda each: each.position != position)
    wearables = (known[0] if known else Wearable(name="wearable", topic="wearable"),) if worn else ()
    sensors = home.sensors if home else ()
    if configured is None:
        return Resident(id="resident", wearables=wearables, sensors=sensors)
    resident = replace(configured, wearables=wearables, sensors=sensors, rules=())
    for rule in configured.rules:
        try:
            resident = replace(resident, rules=(*resident.rules, rule))
        except ValueError as error:
            if home:
                print(f"A rule is left out, for lack of its sensors in the files: {error}", file=sys.stderr)
    return resident


def _timeline(
    resident: Resident, lane: list[WearableRecording], home: HomeRecording | None
) -> Iterable[TimedReading]:
    if home is None:
        return chain.from_iterable(messages(each, resident.id, resident.wearables[0].name) for each in lane)
    # A message is cut at each of the home's events, so that the engine hears of both in their true order.
    worn = chain.from_iterable(
        messages(each, resident.id, resident.wearables[0].name, home.times_s) for each in lane
    )
    return heapq.merge(worn, reports(home, resident.id), key=lambda timed: timed.wall_s)


def _span_s(lane: list[WearableRecording], home: HomeRecording | None) -> tuple[float, float]:
    times_s = [each.times_s for each in lane] + ([home.times_s] if home else [])
    return min(float(each[0]) for each in times_s), max(float(each[-1]) for each in times_s)


def shown(run: ReplayInput, progress: Progress) -> Iterator[TimedReading]:
    shown_done, (start_s, end_s) = -1.0, run.span_s
    for timed in run.timeline:
        done = (timed.wall_s - start_s) / max(end_s - start_s, 1)
        if done - shown_done > 0.002:
            progress("Replaying", shown_done := done)
        yield timed
