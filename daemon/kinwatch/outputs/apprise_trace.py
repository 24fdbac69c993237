"""What became of a call into Apprise, which by itself answers only true or false.

Its plugins call `requests` directly and offer no hook, so `requests.Session.send` is wrapped. Outside
`tracing` the wrapper does nothing. Apprise's log holds secrets: it goes nowhere, and no word of it is parsed.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import requests
from apprise import LOGGER_NAME
from requests.adapters import HTTPAdapter

from kinwatch.outputs.http import TlsAdapter


@dataclass
class CallTrace:
    """None of this may be shown: all of it can hold secrets."""

    responses: list[requests.Response] = field(default_factory=list)
    errors: list[OSError] = field(default_factory=list)  # that a plugin caught, of HTTP or any other protocol
    warnings: set[str] = field(default_factory=set)


_trace: ContextVar[CallTrace | None] = ContextVar("trace", default=None)


@contextmanager
def tracing() -> Iterator[CallTrace]:
    token = _trace.set(trace := CallTrace())
    try:
        yield trace
    finally:
        _trace.reset(token)


def _note_and_drop(record: logging.LogRecord) -> bool:
    if trace := _trace.get():
        if record.levelno >= logging.WARNING:
            trace.warnings.add(f"{record.msg} {record.args}")
        if isinstance(error := sys.exception(), OSError):  # plugins log from their `except` blocks
            trace.errors.append(error)
    return False


def _send_traced(
    session: requests.Session, request: requests.PreparedRequest, **options: Any
) -> requests.Response:
    trace = _trace.get()
    if trace and type(session.get_adapter("https://")) is HTTPAdapter:
        session.mount("https://", TlsAdapter())
    response = _send_untraced(session, request, **options)
    if trace:
        trace.responses.append(response)
    return response


_send_untraced = requests.Session.send
requests.Session.send = _send_traced  # type: ignore[method-assign, assignment]

_log = logging.getLogger(LOGGER_NAME)
_log.addFilter(_note_and_drop)
_log.handlers, _log.propagate = [logging.NullHandler()], False  # for any logger below it
_log.setLevel(logging.DEBUG)  # some errors are logged at no higher level
