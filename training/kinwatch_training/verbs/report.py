"""`kinwatch report`."""

from collections.abc import Sequence
from pathlib import Path

from kinwatch.alarms.alarm import Alarm
from kinwatch.config import Config
from kinwatch.errors import InputError
from kinwatch.positions import Position
from kinwatch.service.config_file import load_config
from kinwatch.service.model_files import ModelLibrary
from kinwatch_training.captured import capture_recordings
from kinwatch_training.progress import Progress
from kinwatch_training.replay import replay
from kinwatch_training.report.from_export import is_export, read_record
from kinwatch_training.report.from_replay import Observer, gaps
from kinwatch_training.report.record import NO_HOME, Record, joined
from kinwatch_training.report.resident_page import resident_page
from kinwatch_training.verbs.loading import choose_resident, join_homes, load_files
from kinwatch_training.verbs.runs import plan_runs, shown
from kinwatch_training.verbs.terminal import check_writable, progress_bar, write_whole


def report_files(
    files: list[Path],
    out: Path,
    model: Path | None,
    position: Position | None,
    config_path: Path | None,
    who: str | None,
    most_days: int,
) -> None:
    check_writable(out, [*files, *filter(None, [model, config_path])])
    export = next(filter(is_export, files), None)
    if export and (len(files) > 1 or model or position):
        raise InputError(
            f"{export}: an export is reported as it happened; give it alone, with no --model or --position"
        )
    with progress_bar() as progress:
        if export:
            progress("Reading", 0.0)
            record = read_record(export, who)
        else:
            config = load_config(config_path) if config_path else None
            record = _replayed(files, model, position, config, who, progress)
        progress("Drawing", 0.0)
        page = resident_page(record, most_days)
    write_whole(out, page, private=True)
    print(f"Wrote {out} ({len(page) / 1000:,.0f} kB). Open it in a browser.")


def _replayed(
    files: Sequence[Path],
    model: Path | None,
    position: Position | None,
    config: Config | None,
    who: str | None,
    progress: Progress,
) -> Record:
    resident, library = choose_resident(config, who), ModelLibrary()
    if model:
        library.load(model)  # before the files, which may take long to read
    loaded = load_files(files, config, who, progress)
    runs = plan_runs(loaded, config, who, model, position)
    homes, worn = list(loaded.homes), list(loaded.wearables)
    if config and resident and loaded.captures:
        found = capture_recordings(
            loaded.capture(), config, lambda *_: None
        )  # the replay names what it drops
        homes += [home for owner, home in found.homes.items() if owner == resident.id]
        worn += [each for (owner, _), each in found.wearables.items() if owner == resident.id]
    home, zone = join_homes(homes) if homes else NO_HOME, config.zone if config else None
    span_s = min(run.span_s[0] for run in runs), max(run.span_s[1] for run in runs)

    changes: list[Alarm] = []
    observers, doings = [], []
    for number, run in enumerate(runs, 1):
        (watched,) = run.config.residents
        observer, models = Observer(watched.id), {watched.id: library.for_resident(watched)}
        changes += replay(run.config, models, shown(run, progress), tracer=observer, onlooker=observer.look)
        doings += observer.doings(zone, f" {number}" * (number > 1))
        observers.append(observer)
    # Further runs are of recordings that overlap the first, whose gaps say nothing of being blind.
    wearable = next((each.name for each in runs[0].config.residents[0].wearables), "wearable")
    spells = observers[0].spells(runs[0].span_s[1]) + gaps(span_s, home, worn, wearable)
    by_hour_h, fixed_h = observers[0].limits_h()
    return Record(
        who=(resident.name or resident.id) if resident else None,
        zone=zone,
        span_s=span_s,
        is_replay=True,
        pets=bool(resident and resident.pets),
        home=home,
        doings=sorted(doings),
        spells=joined(spells),
        changes=changes,
        limit_by_hour_h=by_hour_h,
        fixed_limit_h=fixed_h,
        motion=lambda _: worn,
    )
