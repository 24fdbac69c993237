"""A folder as a list of residents to train."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from kinwatch.config import Config
from kinwatch.errors import InputError
from kinwatch_training.readers.exported import ResidentFolder, records_at
from kinwatch_training.verbs.train import Job

# Anything else is taken for a recording, so that a resident in a wrong format fails aloud.
_NO_RECORDINGS = (".kinwatch", ".toml", ".md", ".html", ".pdf", ".ini", ".db")


@dataclass(frozen=True)
class Entry:
    name: str  # of the bundle: "ann", or "flat-12/ann" for a resident of one export among several
    job: Job | str  # or why there can be none


def roster(folder: Path, out: Path, common: Job) -> list[Entry]:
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
