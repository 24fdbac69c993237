"""State to bytes and back, with a version."""

from typing import Any, ClassVar, Generic, TypeVar

import msgspec
import numpy as np

State = TypeVar("State", bound=msgspec.Struct)
_Value = TypeVar("_Value")


class StateError(Exception):
    """Saved state that is damaged, or comes from a newer kinwatch."""


class Saved(msgspec.Struct, frozen=True, omit_defaults=True):
    """The encoded state of one part of the engine."""

    version: int
    state: bytes
    bulk: bytes = b""  # what is large and seldom changes, so that a store need not write it with the rest


class Stateful(Generic[State]):
    """Keeps all that it must remember in `state`, a struct of plain values and arrays.

    A new field with a default needs no new version. Any other change raises `version`
    and overrides `restore` to migrate.
    """

    version: ClassVar[int] = 1
    state: State

    def save(self) -> Saved:
        return Saved(self.version, encode(self.state))

    def restore(self, saved: Saved) -> None:
        if saved.version != self.version:
            raise StateError(f"{type(self).__name__} reads version {self.version}, not {saved.version}")
        self.state = decode(saved.state, type(self.state))


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack)


def decode(data: bytes, kind: type[_Value]) -> _Value:
    try:
        return msgspec.msgpack.decode(data, type=kind, dec_hook=_unpack)
    except msgspec.DecodeError as error:
        raise StateError(str(error)) from error


def _pack(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.dtype.str, value.shape, value.tobytes()


def _unpack(_: type, packed: Any) -> Any:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape).copy()
