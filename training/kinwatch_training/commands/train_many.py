"""`kinwatch train-many`."""

import csv
import io
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from kinwatch.config import Config
from kinwatch.config.file import load_config
from kinwatch.domain.positions import Position
from kinwatch.errors import InputError
from kinwatch.storage.export_format import as_text_cell
from kinwatch.storage.state_dir import make_private_folder
from kinwatch.text.notifications import one_line
from kinwatch.text.quantities import counted, duration
from kinwatch_training.commands.terminal import check_writable, progress_bar, write_whole
from kinwatch_training.commands.train import Job, make_bundle
from kinwatch_training.readers.exported import ResidentFolder, records_at
from kinwatch_training.workers import on_cluster, on_cores

# Anything else is taken for a recording, so that a file in a wrong format is reported.
_NO_RECORDINGS = (".kinwatch", ".toml", ".md", ".html", ".pdf", ".ini", ".db")


@dataclass(frozen=True)
class Entry:
    """One resident whom `train-many` has found."""

    name: str  # of the bundle: "ann", or "flat-12/ann" for a resident of one export among several
    job: Job | str  # or why there can be none


def find_residents(folder: Path, out: Path, common: Job) -> list[Entry]:
    """`common` has what all jobs share."""
    folder, out = folder.resolve(), out.resolve()  # a worker has its own working folder
    if out == folder:
        raise InputError(f"{out}: it holds the recordings; name another folder with --out")
    if (records := records_at(folder)) is not None:
        entries = [_exported(record.resident.id, record, common) for record in records]
    else:
        by_name: dict[str, list[Path]] = defaultdict(list)
        for path in _contents(folder, out):
            by_name[path.name if path.is_dir() else path.stem].append(path)
        entries = [entry for name, paths in by_name.items() for entry in _entries(name, paths, out, common)]
    if not entries:
        raise InputError(f"{folder}: it has no resident; put a file, folder or export in it for each")
    return entries


def _entries(name: str, paths: list[Path], out: Path, common: Job) -> list[Entry]:
    try:
        if len(paths) == 1 and (records := records_at(paths[0])):
            return [_exported(f"{name}/{record.resident.id}", record, common) for record in records]
        files = [each for path in paths for each in (_contents(path, out) if path.is_dir() else [path])]
    except InputError as error:
        return [Entry(name, str(error))]
    return [
        Entry(name, _job(name, files, common) if files else f"{paths[0]}: it is empty; put recordings in it")
    ]


def _exported(name: str, record: ResidentFolder, common: Job) -> Entry:
    own = record.top / record.resident.id
    if not own.is_dir():
        return Entry(name, "the export holds no recording of them; let kinwatch record for longer")
    return Entry(name, _job(record.resident.id, [own], common))


def _job(who: str, files: list[Path], common: Job) -> Job | str:
    if common.config is None:
        return replace(common, files=files)
    own = tuple(resident for resident in common.config.residents if resident.id == who)
    if not own:
        return f"the config has no resident {who!r}; name each file or folder after a resident's id"
    return replace(common, files=files, config=Config(residents=own, timezone=common.config.timezone))


def _contents(folder: Path, out: Path) -> list[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
        return [
            path
            for path in paths
            if path != out and (path.is_dir() or path.suffix.lower() not in _NO_RECORDINGS)
        ]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; give a folder that can be read") from error


SUMMARY = "summary.csv"
_DIED = "its process died, most likely for lack of memory; give it less data, or lower --jobs"


@dataclass(frozen=True)
class TrainingOutcome:
    """How one resident's training went, for the summary."""

    failure: str = ""
    fitted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cpu_s: float = 0.0


def train_folder(
    folder: Path,
    out: Path,
    position: Position | None,
    config_path: Path | None,
    seed: int,
    *,
    at_once: int | None,
    scheduler: str | None,
) -> bool:
    """Whether every resident got a bundle."""
    config = load_config(config_path) if config_path else None
    entries = find_residents(folder, out, Job((), position, config, seed=seed))
    started_s = time.monotonic()
    outcomes: dict[str, TrainingOutcome] = {}
    _make_folder(out)
    check_writable(out / SUMMARY)
    results = (
        on_cluster(_train, entries, at_once, scheduler) if scheduler else on_cores(_train, entries, at_once)
    )
    try:
        with progress_bar() as progress:
            progress(task := f"Training {counted(len(entries), 'resident')}", 0.0)
            for entry, result in results:
                outcome = outcomes[entry.name] = _keep(out, entry, *result or (TrainingOutcome(_DIED), b""))
                progress(task, len(outcomes) / len(entries))
                said = "failed" if outcome.failure else ", ".join(outcome.fitted)
                print(one_line(f"[{len(outcomes)}/{len(entries)}] {entry.name}: {said}"), file=sys.stderr)
    finally:
        if outcomes:  # after an interruption too
            write_whole(out / SUMMARY, _summary_csv(entries, outcomes))
    failed = sorted(name for name, outcome in outcomes.items() if outcome.failure)
    for name in failed:
        print(one_line(f"Failed: {name}: {outcomes[name].failure}"))
    print(
        f"Trained {len(entries) - len(failed):,} of {counted(len(entries), 'resident')} in "
        f"{duration(time.monotonic() - started_s)}. See {out / SUMMARY}."
    )
    return not failed


def _train(entry: Entry) -> tuple[TrainingOutcome, bytes]:
    """On a worker. The bundle comes back as bytes, so a worker needs only to read."""
    if isinstance(entry.job, str):
        return TrainingOutcome(entry.job), b""
    began_s = time.process_time()
    try:
        trained, position, packed = make_bundle(entry.job)
    except Exception as error:  # no failure may stop the other residents' training
        cause = str(error) if isinstance(error, InputError) else f"a fault in kinwatch: {error!r:.300}"
        return TrainingOutcome(cause, cpu_s=time.process_time() - began_s), b""
    notes = [f"No {part} part: {why}." for part, why in trained.lacking.items()]
    if "wearer" in trained.parts and position is None:
        notes.append("The wearable's position is unknown: give --position.")
    return TrainingOutcome("", list(trained.parts), notes, time.process_time() - began_s), packed


def _keep(out: Path, entry: Entry, outcome: TrainingOutcome, packed: bytes) -> TrainingOutcome:
    if not outcome.failure:
        path = out / f"{entry.name}.kinwatch"
        try:
            _make_folder(path.parent)
            write_whole(path, packed)
        except InputError as error:
            return TrainingOutcome(str(error), cpu_s=outcome.cpu_s)
    return outcome


def _make_folder(folder: Path) -> None:
    try:
        make_private_folder(folder)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; name another folder with --out") from error


def _summary_csv(entries: list[Entry], outcomes: dict[str, TrainingOutcome]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(("resident", "result", "parts", "cpu_s", "notes"))
    for entry in entries:
        outcome = outcomes.get(entry.name, TrainingOutcome())
        result = "failed" if outcome.failure else "trained" if outcome.fitted else "not reached"
        notes = outcome.failure or " ".join(outcome.notes)
        table.writerow(
            map(as_text_cell, (entry.name, result, " ".join(outcome.fitted), f"{outcome.cpu_s:.1f}", notes))
        )
    return text.getvalue().encode("utf-8-sig", errors="replace")
