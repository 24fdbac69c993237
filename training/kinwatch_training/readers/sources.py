"""Files on disk or in a zip, read within a limit of size."""

import io
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from kinwatch.errors import InputError

MAX_BYTES = 2_000_000_000  # of a file, and of all the CSV files in a zip once unpacked
MAX_MEMBERS = 1000

_TOO_LARGE = f"over the limit of {MAX_BYTES / 1e9:g} GB; split it into shorter recordings"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


@dataclass(frozen=True)
class AppFile:
    """One file of an app's export, which is read only if it is needed."""

    name: str  # for messages
    read: Callable[[], bytes]


# An app's export: its CSV files that are not empty, by names such as "gravity" and "meta/time".
AppExport = dict[str, AppFile]


def read_file(path: Path) -> bytes:
    if path.stat().st_size <= MAX_BYTES:
        with path.open("rb") as file:
            # A pipe has no size to check beforehand.
            content = file.read() if path.is_file() else file.read(MAX_BYTES + 1)
        if len(content) <= MAX_BYTES:
            return content
    raise InputError(f"{path}: {_TOO_LARGE}")


def opener(path: Path) -> Callable[[], BinaryIO]:
    """Opens the file any number of times. A pipe can be read only once, so its content is kept."""
    if path.is_file() and path.stat().st_size <= MAX_BYTES:
        return lambda: path.open("rb")
    return partial(io.BytesIO, b"" if path.is_dir() else read_file(path))


def folder_export(folder: Path) -> AppExport:
    paths = [*folder.glob("*.csv"), *folder.glob("meta/*.csv"), *folder.glob("*_ACC.txt")]
    return {
        _key(PurePosixPath(path.as_posix()), path.parent != folder): AppFile(
            str(path), partial(read_file, path)
        )
        for path in sorted(paths)
        if path.is_file() and path.stat().st_size and not path.name.startswith(".")
    }


def zip_export(name: str, content: bytes) -> AppExport:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except _ZIP_ERRORS as error:
        raise InputError(f"{name}: the zip is damaged or cut short; copy or export it again") from error
    if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
        raise InputError(f'{name}: this is a spreadsheet\'s own format; save or export it as "CSV UTF-8"')
    members = [member for member in archive.infolist() if _is_csv(member)]
    if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > MAX_BYTES:
        raise InputError(f"{name}: unpacked, it is over {MAX_MEMBERS} files or {_TOO_LARGE}")
    export: AppExport = {}
    for member in members:
        path = PurePosixPath(member.filename)
        key, label = _key(path, path.parent.name == "meta"), f"{name}, {member.filename!r}"
        if key in export:
            raise InputError(f"{name}: holds several recordings; unpack it and give each by itself")
        export[key] = AppFile(label, partial(_read_member, label, archive, member))
    return export


def _key(path: PurePosixPath, in_meta: bool) -> str:
    return "meta/" * in_meta + path.stem.lower()


def _is_csv(member: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(member.filename).name.lower()
    return name.endswith((".csv", "_acc.txt")) and not name.startswith(".") and member.file_size > 0


def _read_member(label: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only these two methods can be stopped at the size that the zip declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{label}: packed by an unusual method; unpack the zip and give its folder")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except _ZIP_ERRORS as error:
        raise InputError(f"{label}: damaged, or locked with a password; export it again") from error
