"""`kinwatch replay`."""

import heapq
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from kinwatch.alarms.alarm import Alarm
from kinwatch.config import Config, Resident, Wearable
from kinwatch.outputs.messages import alarm_message
from kinwatch.positions import Position
from kinwatch.service.config_file import load_config
from kinwatch.service.model_files import ModelLibrary
from kinwatch_training.progress import Progress
from kinwatch_training.recordings import HomeRecording, WearableRecording
from kinwatch_training.replay import Timed, Trace, messages, replay, reports
from kinwatch_training.verbs.loading import choose_resident, join_homes, load_files
from kinwatch_training.verbs.terminal import check_writable, progress_bar, write_whole
from kinwatch_training.verbs.trace_file import trace_csv


def replay_files(
    files: list[Path],
    model: Path | None,
    position: Position | None,
    config_path: Path | None,
    who: str | None,
    *,
    as_json: bool,
    trace_path: Path | None,
) -> None:
    if trace_path:
        check_writable(trace_path, [*files, *filter(None, [model, config_path])])
    config = load_config(config_path) if config_path else None
    library, trace = ModelLibrary(), Trace()
    if model:
        library.load(model)  # before the files, which may take long to read
    alarms: list[Alarm] = []
    with progress_bar() as progress:
        loaded = load_files(files, config, progress)
        home = join_homes(loaded.homes) if loaded.homes else None
        for lane in _lanes(loaded.wearables) or [[]]:
            resident = _resident(choose_resident(config, who), bool(lane), home, model, position)
            timeline = _shown(_timeline(resident, lane, home), _span_s(lane, home), progress)
            alone = Config(residents=(resident,), timezone=config.timezone if config else None)
            models = {resident.id: library.for_resident(resident)}
            alarms += replay(alone, models, timeline, tracer=trace if trace_path else None)
            home = None
    if trace_path:
        write_whole(trace_path, trace_csv(trace, wearable=bool(loaded.wearables), home=bool(loaded.homes)))
    _print([alarm_message(alarm, config.zone if config else None) for alarm in alarms], as_json=as_json)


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


def _resident(
    configured: Resident | None,
    worn: bool,
    home: HomeRecording | None,
    model: Path | None,
    position: Position | None,
) -> Resident:
    """The config's resident, with just the devices that were recorded: the others would only seem silent."""
    wearables = configured.wearables if configured else ()
    wearable = next(
        (each for each in wearables if position in (None, each.position)), next(iter(wearables), None)
    )
    wearable = wearable or Wearable(name="wearable", topic="wearable")
    devices: dict[str, Any] = {
        "wearables": (replace(wearable, position=position or wearable.position),) if worn else (),
        "sensors": home.sensors if home else (),
    }
    resident = replace(configured, **devices) if configured else Resident(id="resident", **devices)
    return replace(resident, model=str(model)) if model else resident


def _timeline(
    resident: Resident, lane: list[WearableRecording], home: HomeRecording | None
) -> Iterable[Timed]:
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


def _shown(timeline: Iterable[Timed], span_s: tuple[float, float], progress: Progress) -> Iterator[Timed]:
    shown = -1.0
    for timed in timeline:
        done = (timed.wall_s - span_s[0]) / max(span_s[1] - span_s[0], 1)
        if done - shown > 0.002:
            progress("Replaying", shown := done)
        yield timed


def _print(messages: list[dict[str, str]], *, as_json: bool) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(messages))
        return
    for message in messages:
        when = message["time"][:19].replace("T", " ")
        print(f"{when}  {message['kind']:<16} {message['state']:<10} {message['reason']}")
    raised = Counter(message["kind"] for message in messages if message["state"] == "raised")
    print(
        "Raised: " + ", ".join(f"{count} {kind}" for kind, count in raised.most_common()) + "."
        if raised
        else "No alarm was raised."
    )
