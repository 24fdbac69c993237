"""Reads the config file into a checked Config, with its relative paths made absolute."""

import os
import re
import tomllib
from pathlib import Path

from msgspec.structs import replace

from kinwatch.config import Config
from kinwatch.config.building import build_config, check_headcount
from kinwatch.config.paths import INSTALLED_STATE, is_installed
from kinwatch.config.secret import Secret, Stored, file_of, map_secrets
from kinwatch.errors import InputError

MAX_KEY_PARTS = 16  # the deepest real one has five

_PART = r"""(?:[A-Za-z0-9_-]+|"[^"\n]*"|'[^'\n]*')"""
_NEXT_PART = rf"(?:[ \t]*\.[ \t]*{_PART})"
# Comments and strings are matched whole, so that the dots in them do not count.
_TOKEN = re.compile(
    r"#[^\n]*"
    r'|""".*?(?:"{3,5}|\Z)'
    r"|'''.*?(?:'{3,5}|\Z)"
    rf"|{_PART}{_NEXT_PART}{{0,{MAX_KEY_PARTS - 1}}}(?P<excess>{_NEXT_PART})?",
    re.DOTALL,
)


def check_key_depth(text: str) -> None:
    """Takes time in proportion to the text, which need not be valid TOML."""
    unescaped = text.replace("\\\\", "__").replace('\\"', "__")
    for token in _TOKEN.finditer(unescaped):
        if token["excess"]:
            line = text.count("\n", 0, token.start()) + 1
            raise ValueError(
                f"line {line} has over {MAX_KEY_PARTS} words joined by dots, which no key has; "
                "remove it, or put it in quotes if it is a value"
            )


_MAX_CHARACTERS = 20_000_000
_HEADING = re.compile(r"^[ \t]*\[\[[ \t]*(?:residents|shared)[ \t]*\]\]", re.MULTILINE)
_LOOK_ALIKES = re.compile("[\u2018-\u201f\u00a0\u200b\ufeff]")  # what word processors and web pages put in


def load_config(path: Path, *, needs_residents: bool = True) -> Config:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS + 1)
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
    if len(text) > _MAX_CHARACTERS:
        raise InputError(
            f"{path}: it is over {_MAX_CHARACTERS // 10**6} MB; check the name, or use templates"
        )
    return parse_config(text, path, needs_residents=needs_residents)


def parse_config(text: str, path: Path, *, needs_residents: bool = True) -> Config:
    """As if `text` were the file at `path`. A bridge on a machine of its own needs no residents."""
    defaults = {"state_dir": str(INSTALLED_STATE)} if is_installed(path) else {}
    try:
        check_headcount(len(_HEADING.findall(text)))  # before the parser, which takes most of the time
        check_key_depth(text)
        config = _anchor(build_config(defaults | tomllib.loads(text)), path.absolute().parent)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: it is not valid TOML: {error}; {_for_syntax(str(error), text)}") from error
    except RecursionError as error:
        raise InputError(f"{path}: its brackets are nested too deeply; check the name") from error
    except OverflowError as error:
        raise InputError(f"{path}: a number in it is far too large; correct that") from error
    except ValueError as error:
        from kinwatch.config.mistakes import explain  # a running daemon need not hold it

        raise InputError(f"{path}: {' '.join(explain(str(error)).splitlines())}") from error
    if needs_residents and not config.residents:
        raise InputError(f"{path}: there is nobody to watch; add a [[residents]] table")
    return config


def _for_syntax(message: str, text: str) -> str:
    """The line itself is never shown, since it may hold a secret."""
    number = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    if odd := _LOOK_ALIKES.search(line):
        return f"that line has U+{ord(odd[0]):04X}, so type it again with plain quotes and spaces"
    if line.startswith("```"):
        return "remove the lines with ```, which are no part of the config"
    if message.startswith("Invalid value"):
        return "put text in quotes, and write true and false in lower case"
    if message.startswith(("Cannot overwrite", "Cannot declare")):
        return "that is given twice, so remove one, or add the [[heading]] that is missing between them"
    return "mend that line"


def _anchor(config: Config, folder: Path) -> Config:
    def anchored(key: str, name: str) -> str:
        if not name.isprintable():
            raise ValueError(
                f"`{key}`: its path has a control character; write its folders with /, not with \\"
            )
        return str(folder / os.path.expanduser(name))  # noqa: PTH111  (Path's raises for `~typo`)

    def anchored_secret(key: str, secret: Secret) -> Secret:
        if not (file := file_of(key, secret)):
            return secret
        return Stored(file=anchored(key, file)) if isinstance(secret, Stored) else anchored(key, file)

    config = map_secrets(config, anchored_secret)
    state_dir = anchored("state_dir", config.state_dir or ".")
    residents = (
        replace(each, model=anchored(f"{each.id}.model", each.model)) if each.model else each
        for each in config.residents
    )
    return replace(config, residents=tuple(residents), state_dir=state_dir)
