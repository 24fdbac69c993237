"""Why a plugin failed, from the types and numbers in its trace and never from their text."""

import sys

import requests

from kinwatch.outputs.apprise_trace import CallTrace
from kinwatch.outputs.destination import REFUSAL_WAIT_S, DeliveryError
from kinwatch.outputs.http import RefusedError, explain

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
