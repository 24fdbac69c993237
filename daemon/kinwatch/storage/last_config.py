"""The last config that reached its broker, kept for a start at which the file cannot be used.

No secret is kept. One that is in a file stays a path. One that was written into the config itself is kept
as a salted digest, by which it is found again among the words of the broken file.
"""

import hashlib
import re
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from kinwatch.config import Config
from kinwatch.config.file import load_config, parse_config
from kinwatch.config.paths import INSTALLED_STATE, is_installed
from kinwatch.config.secret import swap_inline_secrets
from kinwatch.domain.positions import Position
from kinwatch.errors import InputError
from kinwatch.storage.database import FILE_NAME as STORE_NAME
from kinwatch.storage.state_dir import write_private

FILE_NAME = "last-config.json"
_ROUNDS = 20_000
_MAX_CHARACTERS = 1_000_000  # that are searched in a broken file
_QUOTED = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'""")
_MAX_BYTES = 30_000  # since it is parsed once for each line
_HEADING = re.compile(r"\s*\[+\s*([\w.]+)")
# Without one of these kinwatch would tell or show more than was meant. None takes the whole table out.
_SAFEST = {
    "private": "private = true",
    "record_events": "record_events = false",
    "tls": "tls = true",
    "ca_file": None,
    "residents": None,
    "wards": None,
    "template": None,
}


def salvage_config(path: Path, *, needs_residents: bool = True) -> Config | None:
    """A broken config without the one line, or else the one table, that keeps it from loading."""
    with suppress(OSError):
        if path.stat().st_size <= _MAX_BYTES:
            lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            for rest in _with_one_part_removed(lines):
                with suppress(InputError):
                    return parse_config("\n".join(rest), path, needs_residents=needs_residents)
    return None


def _with_one_part_removed(lines: list[str]) -> Iterator[list[str]]:
    headings = {at: found[1] for at, line in enumerate(lines) if (found := _HEADING.match(line))}
    for at, line in enumerate(lines):
        if at not in headings and (key := re.match(r"[^#\w]*(\w*)", line)) and line.strip()[:1] not in "#":
            guard = get_close_matches(key[1].lower(), _SAFEST, n=1, cutoff=0.65)
            if (stand_in := _SAFEST[guard[0]] if guard else "") is not None:
                yield [*lines[:at], stand_in, *lines[at + 1 :]]
    for at, name in reversed(headings.items()):  # so that a device goes before its resident does
        ends = (later for later, other in headings.items() if later > at and not other.startswith(f"{name}."))
        yield [*lines[:at], *lines[next(ends, len(lines)) :]]


class _Kept(msgspec.Struct):
    file_name: str  # of the config, so that a mistyped --config does not run another's
    salt: bytes
    config: Config
    shared: list[str]  # the ids among its residents that are shared areas
    positions: dict[str, Position | None]  # for which each bundle was trained, by path


def usable_config(path: Path) -> tuple[Config, InputError | None]:
    """The file's config or else, with the file's mistake, the nearest to it. Raises that on a first start."""
    try:
        return load_config(path), None
    except InputError as mistake:
        folder = likely_folder(path)
        if has_run(folder) and (config := LastConfig(folder, path).recall() or salvage_config(path)):
            return replace(config, state_dir=str(folder)), mistake
        raise


def has_run(folder: Path) -> bool:
    try:
        return any(each.name.startswith(STORE_NAME) or each.name == FILE_NAME for each in folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:  # it is there, and the store will report the rest
        return True


def likely_folder(config_path: Path) -> Path:
    """The state folder of a config that does not load: where it last ran, or what that one line says."""
    with suppress(OSError):
        return _link_path(config_path).resolve(strict=True)
    line = re.search(r"^[ \t]*state_dir[ \t]*=.*", _text_of(config_path), re.MULTILINE)
    with suppress(InputError):
        return _folder_in(line[0] if line else "", config_path)
    return _folder_in("", config_path)


class LastConfig:
    """The copy of one config file in one state folder."""

    def __init__(self, folder: Path, config_path: Path) -> None:
        self._path = folder / FILE_NAME
        self._config_path = config_path
        self._unfinished = folder / f"{FILE_NAME}.unfinished"

    def recall(self) -> Config | None:
        """An inline secret that the file no longer holds is empty, so its part cannot be built."""
        if not (kept := self._read()):
            return None
        words = _values_in(_text_of(self._config_path))
        digests: dict[str, str] = {}

        def find(digest: str) -> str:
            for word in [each for each in words if digest.startswith(f"{len(each)}:")]:
                words.remove(word)
                digests[_digest(word, kept.salt)] = word
            return digests.get(digest, "")

        config = kept.config
        if kept.shared:
            from kinwatch.site.shared import Everybody

            residents = (
                Everybody(**asdict(each)) if each.id in kept.shared else each for each in config.residents
            )
            config = replace(config, residents=tuple(residents))
        return replace(swap_inline_secrets(config, find), state_dir=str(self._path.parent))

    def positions(self) -> dict[str, Position | None]:
        kept = self._read()
        return kept.positions if kept else {}

    def prepare(self, config: Config, positions: dict[str, Position | None]) -> None:
        """Write a copy beside the last one, if they differ. Like `commit`, it raises `OSError`."""
        self._link_folder()
        earlier = self._read()
        salt = earlier.salt if earlier else secrets.token_bytes(16)
        kept = _Kept(
            self._config_path.name,
            salt,
            swap_inline_secrets(config, lambda secret: _digest(secret, salt)),
            [each.id for each in config.residents if not each.is_person],
            positions,
        )
        data = msgspec.json.encode(kept, order="deterministic")
        if earlier and data == self._path.read_bytes():
            self._unfinished.unlink(missing_ok=True)
        else:
            write_private(self._unfinished, data)

    def commit(self) -> None:
        """Make what was prepared the last config. A power cut leaves the old copy or the new."""
        with suppress(FileNotFoundError):
            self._unfinished.rename(self._path)

    def _link_folder(self) -> None:
        """Link to the state folder from beside the config, so that it is found if the config is lost."""
        link, folder = _link_path(self._config_path), self._path.parent
        if link.resolve() != folder.resolve():
            with suppress(OSError):  # that place need not be ours to write
                link.unlink(missing_ok=True)
                if folder != _folder_in("", self._config_path):
                    link.symlink_to(folder)

    def _read(self) -> _Kept | None:
        try:
            kept = msgspec.json.decode(self._path.read_bytes(), type=_Kept)
        except (OSError, ValueError):
            return None
        return kept if kept.file_name == self._config_path.name else None


def _link_path(config_path: Path) -> Path:
    folder = INSTALLED_STATE if is_installed(config_path) else config_path.absolute().parent
    return folder / f".{config_path.name}.state"


def _folder_in(text: str, config_path: Path) -> Path:
    return Path(parse_config(text, config_path, needs_residents=False).state_dir)


def _text_of(path: Path) -> str:
    """As much as can be read, however an editor has saved it."""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MAX_CHARACTERS).replace("\0", "")  # which reads the ASCII in UTF-16
    return ""


def _values_in(text: str) -> set[str]:
    return {value for line in text.splitlines() if "=" in line for value in _values_on(line)}


def _values_on(line: str) -> Iterator[str]:
    """Each string, and all that follows the `=`, in case its quotes are the mistake."""
    if line.lstrip().startswith("#"):  # whoever has put a secret out of use means it
        return
    for quoted in _QUOTED.findall(line):
        with suppress(tomllib.TOMLDecodeError):
            yield tomllib.loads(f"value = {quoted}")["value"]
    yield (
        re.split(r"\s+#", line.partition("=")[2], maxsplit=1)[0]
        .strip()
        .strip("\"'\u2018\u2019\u201c\u201d\u201e")
    )


def _digest(secret: str, salt: bytes) -> str:
    """With the length, so that few words need be tried."""
    return f"{len(secret)}:{hashlib.pbkdf2_hmac('sha256', secret.encode(), salt, _ROUNDS).hex()}"
