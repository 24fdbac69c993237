"""A capture of the broker: one JSON object a line, as `mosquitto_sub -t '#' -F %j` writes it."""

import codecs
import heapq
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from kinwatch.errors import InputError
from kinwatch.inputs.router import Message

START_BYTES = 1000  # enough to recognise a capture

_LATEST_S = 1e10
_START = re.compile(rb"\s*\{")
_REMEDY = "record it with mosquitto_sub -t '#' -F %j"


class _Line(msgspec.Struct):
    tst: str | float
    topic: str
    payload: Any = None  # text; with %J, the JSON itself
    retain: bool | float = False


_DECODER = msgspec.json.Decoder(_Line)


@dataclass(frozen=True)
class Capture:
    """The MQTT messages that were recorded from a broker. They stay on the disk until they are wanted."""

    source: str  # for messages
    span_s: tuple[float, float]
    topics: list[str]
    read: Callable[[], Iterator[tuple[float, Message]]]  # with the Unix time at which each came, in order

    def __iter__(self) -> Iterator[tuple[float, Message]]:
        return self.read()


def recognises(path: Path, start: bytes) -> bool:
    starts_as_one = _START.match(start.removeprefix(codecs.BOM_UTF8))
    return bool(starts_as_one or (path.suffix.lower() == ".jsonl" and start.strip()))


def read_capture(source: str, reopen: Callable[[], BinaryIO], zone: tzinfo | None) -> Capture:
    """Checks every line, and notes where it is."""
    times_s, offsets, topics = array("d"), array("q"), dict[str, None]()
    with reopen() as file:
        for number, raw in enumerate(file, 1):
            if not (text := _text(raw)).strip():
                continue
            try:
                line = _DECODER.decode(text)
                times_s.append(_wall_s(line.tst, zone))
            except (ValueError, OverflowError, RecursionError) as error:
                if times_s and not text.rstrip().endswith("}") and not text.endswith("\n"):
                    break  # the recording was stopped in mid-line
                raise InputError(
                    f"{source}, line {number}: not a captured message ({error!s:.80}); {_REMEDY}"
                ) from error
            offsets.append(file.tell() - len(raw))
            topics[line.topic] = None
    if not times_s:
        raise InputError(f"{source}: it holds no message; {_REMEDY}")

    def read() -> Iterator[tuple[float, Message]]:
        try:
            with reopen() as file:
                for at in np.argsort(times_s, kind="stable"):
                    file.seek(offsets[at])
                    line = _DECODER.decode(_text(file.readline()))
                    yield times_s[at], Message(line.topic, _payload(line), bool(line.retain))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{source}: it changed while it was read; give a copy of it") from error

    return Capture(source, (min(times_s), max(times_s)), list(topics), read)


def join_captures(captures: Sequence[Capture]) -> Capture:
    return Capture(
        captures[0].source,
        (min(each.span_s[0] for each in captures), max(each.span_s[1] for each in captures)),
        list(dict.fromkeys(topic for each in captures for topic in each.topics)),
        lambda: iter(heapq.merge(*captures, key=lambda timed: timed[0])),
    )


def _text(raw: bytes) -> str:
    return raw.decode("utf-8-sig", errors="replace")  # a binary payload is written as it came


def _payload(line: _Line) -> bytes:
    if line.payload is None or isinstance(line.payload, str):
        return (line.payload or "").encode()
    return msgspec.json.encode(line.payload)


def _wall_s(stamp: str | float, zone: tzinfo | None) -> float:
    if isinstance(stamp, str):
        # Mosquitto 2.0 writes local time, then a Z that means nothing, then the offset.
        moment = datetime.fromisoformat(re.sub(r"Z(?=[+-])", "", stamp))
        stamp = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    if not 0 <= stamp < _LATEST_S:
        raise ValueError("`tst` is not in Unix seconds")
    return stamp
