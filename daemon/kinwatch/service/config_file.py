"""The config file to a checked Config, with its relative paths made absolute."""

import re
import tomllib
from pathlib import Path

from msgspec.structs import replace

from kinwatch.config import Config
from kinwatch.config.broker import FILE_KEYS
from kinwatch.config.site import build_config
from kinwatch.errors import InputError
from kinwatch.installed import INSTALLED_STATE, is_installed
from kinwatch.secret import anchor_secrets

_MAX_BYTES = 20_000_000
_KEYS = "docs/configuration.md lists every key"


def load_config(path: Path, *, needs_residents: bool = True) -> Config:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: over {_MAX_BYTES // 10**6} MB, so it is no config; check the name")
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError as error:
        raise InputError(
            f"{path}: {error.strerror}; name the config with --config, or write one with `kinwatch init`"
        ) from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}; run this with sudo, or check its permissions") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the name") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from error
    return parse_config(text, path, needs_residents=needs_residents)


def parse_config(text: str, path: Path, *, needs_residents: bool = True) -> Config:
    """As if `text` were the file at `path`. A bridge on a machine of its own needs no residents."""
    defaults = {"state_dir": str(INSTALLED_STATE)} if is_installed(path) else {}
    try:
        config = build_config(defaults | tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid TOML: {error}; mend that line") from error
    except ValueError as error:
        raise InputError(f"{path}: {_explain(str(error))}") from error
    if needs_residents and not config.residents:
        raise InputError(f"{path}: there is nobody to watch; add a [[residents]] table")
    return _anchor(config, path.absolute().parent)


def _explain(message: str) -> str:
    """msgspec's message in the config's terms."""
    cause, _, place = message.partition(" - at `$.")
    if key := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        cause = f"unknown key {key[1]!r}; check its spelling and its table ({_KEYS})"
    elif key := re.fullmatch(r"Object missing required field `(.*)`", cause):
        cause = f"the key {key[1]!r} is missing; add it"
    elif cause.startswith(("Expected", "Invalid enum")):
        cause = f"{cause.replace('Invalid enum value', 'unknown value')}; {_KEYS} with its values"
    return f"{place.removesuffix('`')}: {cause}" if place else cause


def _anchor(config: Config, folder: Path) -> Config:
    def anchored(name: str | None) -> str | None:
        return name and str(folder / Path(name).expanduser())

    config = anchor_secrets(config, anchored)
    files = [(key, getattr(config.mqtt, key)) for key in FILE_KEYS]
    return replace(
        config,
        state_dir=anchored(config.state_dir or "."),
        mqtt=replace(config.mqtt, **{key: anchored(file) for key, file in files if isinstance(file, str)}),
        residents=tuple(replace(resident, model=anchored(resident.model)) for resident in config.residents),
    )
