"""A password, token, key or URL: in the config itself, in a file, or in a systemd credential.

    url = "ntfys://ntfy.example.org/topic"
    url = { file = "phone.url" }
    url = { credential = "phone" }

It is read when it is needed, so a command that needs no secret works for a user who cannot read them.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from kinwatch.errors import InputError

_MAX_CHARACTERS = 16_000  # which fits an MQTT password in any alphabet

_Part = TypeVar("_Part", bound=msgspec.Struct)


class MissingCredentialsError(InputError):
    """Only the service is given its credentials, so for a command this need not be a fault of the config."""


class Stored(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A secret that is kept in a file or a systemd credential, and not in the config itself."""

    file: str | None = None
    credential: str | None = None  # the name in the unit's LoadCredential= or LoadCredentialEncrypted=

    def __post_init__(self) -> None:
        if bool(self.file) == bool(self.credential):
            raise ValueError('give either { file = "PATH" } or { credential = "NAME" }')
        if self.credential and not re.fullmatch(r"\w[\w.@-]*", self.credential):
            raise ValueError("`credential` must be the bare name that the unit's LoadCredential= gives")


Secret: TypeAlias = str | Stored
SecretFile: TypeAlias = str | Stored  # for a library that wants a file: a bare string is its path


def read_secret(key: str, secret: Secret) -> str:
    """`key` is its place in the config. No error shows the path, in case the secret was pasted there."""
    text = secret if isinstance(secret, str) else _read(key, secret).rstrip("\r\n")
    if not text:
        raise InputError(f"`{key}` is empty; put the secret in it")
    if len(text) > _MAX_CHARACTERS or "\n" in text:
        raise InputError(f"`{key}` is more than one short line; it must hold the secret and nothing else")
    return text


def anchor_secrets(key: str, value: Any, anchored: Callable[[str, str], str | None]) -> Any:
    """The part of the config at `key`, with each secret's key and file put through `anchored`."""
    if isinstance(value, Stored):
        return Stored(file=anchored(key, value.file)) if value.file else value
    if isinstance(value, tuple):
        return tuple(anchor_secrets(f"{key}[{index}]", each, anchored) for index, each in enumerate(value))
    if not isinstance(value, msgspec.Struct):
        return value
    fields = {
        name: anchor_secrets(f"{key}.{name}", getattr(value, name), anchored)
        for name in value.__struct_fields__
    }
    changed = {name: each for name, each in fields.items() if each != getattr(value, name)}
    return replace(value, **changed) if changed else value


def swap_inline_secrets(table: _Part, swap: Callable[[str], str]) -> _Part:
    """With each secret that is written out in it put through `swap`. A key that ends in `_file` is a path."""
    changed: dict[str, Any] = {}
    for field in msgspec.structs.fields(table):
        value = getattr(table, field.name)
        if isinstance(value, str) and Stored in get_args(field.type) and not field.name.endswith("_file"):
            changed[field.name] = swap(value)
        elif isinstance(value, msgspec.Struct):
            changed[field.name] = swap_inline_secrets(value, swap)
        elif isinstance(value, tuple) and field.name != "residents":  # residents hold no secret
            changed[field.name] = tuple(
                swap_inline_secrets(each, swap) if isinstance(each, msgspec.Struct) else each
                for each in value
            )
    return replace(table, **changed)


def _read(key: str, stored: Stored) -> str:
    what = "file" if stored.file else "credential"
    try:
        with locate(key, stored).open(encoding="utf-8-sig") as file:
            return file.read(2 * _MAX_CHARACTERS)
    except OSError as error:
        raise InputError(
            f"`{key}`: its {what} cannot be read ({error.strerror}); check the name and its permissions"
        ) from None
    except ValueError:
        raise InputError(f"`{key}`: its {what} is not UTF-8 text; save it as UTF-8") from None


def locate(key: str, stored: SecretFile) -> Path:
    if isinstance(stored, str):
        return Path(stored)
    if stored.file:
        return Path(stored.file)
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        return Path(folder, stored.credential or "")
    raise MissingCredentialsError(
        f"`{key}` is a systemd credential, but none was passed; "
        "add LoadCredential= to the unit, or set CREDENTIALS_DIRECTORY to the folder that holds it"
    )
