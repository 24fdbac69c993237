"""Why a call into Apprise failed, since by itself it answers only true or false.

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

from kinwatch.outputs.destination import REFUSAL_WAIT_S, DeliveryError
from kinwatch.outputs.http import RefusedError, TlsAdapter, explain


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
_log.setLevel(logging.DEBUG)  # some errors are logged at no higher level


_RINGING_WAIT_S = 60.0


def failure_of(trace: CallTrace, service_name: str) -> DeliveryError:
    if trace.errors:
        error = trace.errors[-1]
        if isinstance(error, requests.ReadTimeout) and service_name == "twilio":
            cause = "it took the request and did not answer, so the phone may have rung"
            return DeliveryError(cause, wait_s=_RINGING_WAIT_S, is_refusal=True)
        return _mail_failure(error) or explain(error)
    for response in reversed(trace.responses):
        if response.status_code >= 300:
            return RefusedError(response)
    if trace.responses:
        return DeliveryError("it answered, but did not accept the message")
    return DeliveryError("Apprise did not send it; check `url`, and its recipients above all")


def _mail_failure(error: OSError) -> DeliveryError | None:
    smtplib = sys.modules.get("smtplib")  # loaded only where there is mail
    if not smtplib:
        return None
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        what, code = "the address", min(code for code, _ in error.recipients.values())
    elif isinstance(error, smtplib.SMTPResponseException):
        what = "the login" if isinstance(error, smtplib.SMTPAuthenticationError) else "the message"
        code = error.smtp_code
    elif isinstance(error, smtplib.SMTPNotSupportedError):
        return DeliveryError("the mail server lacks the encryption or the login that `url` asks for")
    else:
        return None
    if code < 500:
        return DeliveryError(f"the mail server cannot take {what} now (SMTP {code})")
    cause = f"the mail server refused {what} (SMTP {code}); check `url`"
    return DeliveryError(cause, wait_s=REFUSAL_WAIT_S, is_refusal=True)
