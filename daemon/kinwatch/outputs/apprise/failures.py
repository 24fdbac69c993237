"""Why a call into Apprise failed, since by itself it answers only true or false.

Apprise has no public way to supply a session, see a response or learn that a recipient was dropped. Without
those there would be no real cause, Retry-After, Pushover receipt or home-made authority. So two things are
done here, and neither touches anything but Apprise:

- The name `requests` in its plugins' modules is bound to a stand-in that keeps each response.
- Its log, which holds secrets, is discarded. Only a record's level and origin, and the exception being
  handled, are noted. The text is never read.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import requests
from apprise import LOGGER_NAME

from kinwatch.outputs.destination import REFUSAL_WAIT_S, DeliveryError
from kinwatch.outputs.http import RefusedError, explain, open_session


@dataclass
class CallTrace:
    """What happened during one call into Apprise. It can hold secrets, so none of it may be shown."""

    responses: list[requests.Response] = field(default_factory=list)
    errors: list[OSError] = field(default_factory=list)  # that a plugin caught, of HTTP or any other protocol
    warnings: set[tuple[str, int]] = field(default_factory=set)  # the file and line that logged each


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
            trace.warnings.add((record.pathname, record.lineno))
        if isinstance(error := sys.exception(), OSError):  # plugins log from their `except` blocks
            trace.errors.append(error)
    return False


class _TracedRequests:
    def __getattr__(self, name: str) -> Any:
        is_request = name in ("request", "get", "post", "put", "patch", "delete")
        trace = _trace.get()
        return partial(self._request, trace, name) if trace and is_request else getattr(requests, name)

    def _request(self, trace: CallTrace, function: str, *arguments: Any, **options: Any) -> requests.Response:
        with open_session() as session:
            trace.responses.append(getattr(session, function)(*arguments, **options))
        return trace.responses[-1]


def trace_loaded_plugins() -> None:
    for name, module in list(sys.modules.items()):
        if name.startswith("apprise.plugins.") and vars(module).get("requests") is requests:
            vars(module)["requests"] = _TracedRequests()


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
