"""`kinwatch replay`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from kinwatch.alarms.alarm import Alarm
from kinwatch.outputs.messages import alarm_message
from kinwatch.positions import Position
from kinwatch.service.config_file import load_config
from kinwatch.service.model_files import ModelLibrary, unknown_sensors
from kinwatch_training.replay import ScoreTrace, replay
from kinwatch_training.verbs.loading import load_files
from kinwatch_training.verbs.loading_exports import with_exports
from kinwatch_training.verbs.runs import plan_runs, shown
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
    config = with_exports(load_config(config_path) if config_path else None, files)
    library, trace = ModelLibrary(), ScoreTrace()
    if model:
        library.load(model)  # before the files, which may take long to read
    alarms: list[Alarm] = []
    with progress_bar() as progress:
        loaded = load_files(files, config, who, progress, position=position)
        runs = plan_runs(loaded, config, who, model, position)
        for run in runs:
            models = {each.id: library.for_resident(each) for each in run.config.residents}
            for each in run.config.residents:
                if warning := unknown_sensors(each, models[each.id]):
                    print(warning, file=sys.stderr)
            alarms += replay(run.config, models, shown(run, progress), tracer=trace if trace_path else None)
    if trace_path:
        residents = [each for run in runs for each in run.config.residents]
        worn, home = any(each.wearables for each in residents), any(each.sensors for each in residents)
        write_whole(trace_path, trace_csv(trace, wearable=worn, home=home))
    _print([alarm_message(alarm, config.zone if config else None) for alarm in alarms], as_json=as_json)


def _print(messages: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(messages))
        return
    for message in messages:
        when = message["time"][:19].replace("T", " ")
        is_further = message["state"] == "raised" and message["count"] > 1
        what = f"call {message['count']}" if is_further else message["state"]
        print(f"{when}  {message['kind']:<16} {what:<10} {message['reason']}")
    raised = Counter({each["id"]: each["kind"] for each in messages if each["state"] == "raised"}.values())
    print(
        "Raised: " + ", ".join(f"{count} {kind}" for kind, count in raised.most_common()) + "."
        if raised
        else "No alarm was raised."
    )
