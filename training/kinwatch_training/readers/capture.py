"""A capture of the broker: one JSON object a line, as `mosquitto_sub -t '#' -F %j` writes it."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import msgspec

from kinwatch.errors import InputError
from kinwatch.inputs.router import Message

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
    """The MQTT messages that were recorded from a broker."""

    source: str  # for messages
    messages: list[tuple[float, Message]]  # with the Unix time at which each came, in order

    def __iter__(self) -> Iterator[tuple[float, Message]]:
        return iter(self.messages)


def recognises(path: Path, content: bytes) -> bool:
    starts_as_one = _START.match(content[:1000].removeprefix(codecs.BOM_UTF8))
    return bool(starts_as_one or (path.suffix.lower() == ".jsonl" and content.strip()))


def read_capture(source: str, content: bytes, zone: tzinfo | None) -> Capture:
    messages: list[tuple[float, Message]] = []
    for number, raw in enumerate(io.BytesIO(content), 1):
        text = raw.decode("utf-8-sig", errors="replace")  # a binary payload is written as it came
        if not text.strip():
            continue
        try:
            line = _DECODER.decode(text)
            messages.append((_wall_s(line.tst, zone), Message(line.topic, _payload(line), bool(line.retain))))
        except (ValueError, OverflowError, RecursionError) as error:
            if messages and not text.rstrip().endswith("}") and not text.endswith("\n"):
                break  # the recording was stopped in mid-line
            raise InputError(
                f"{source}, line {number}: not a captured message ({error!s:.80}); {_REMEDY}"
            ) from error
    messages.sort(key=lambda timed: timed[0])
    return Capture(source, messages)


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
