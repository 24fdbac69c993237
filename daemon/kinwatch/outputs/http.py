"""HTTP for URLs that are secrets: verified, never redirected, and never shown in a log or an error."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import create_urllib3_context

from kinwatch import __version__
from kinwatch.config.secret import Secret, read_secret
from kinwatch.errors import InputError
from kinwatch.outputs.destination import REFUSAL_WAIT_S, DeliveryError
from kinwatch.system import clock

TIMEOUT_S = 10.0
_TOO_MANY = 429
_TOO_MANY_WAIT_S = 5.0  # where the server does not say; ntfy.sh allows one more request after this
_TEMPORARY = (408, 425, _TOO_MANY)  # the client errors that end by themselves

for _library in ("urllib3", "oauthlib", "requests_oauthlib"):  # they log URLs and tokens
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False


class _TlsAdapter(HTTPAdapter):
    """Verifies chain, name and dates, without the checks of form by which Python 3.13 refuses most
    home-made authorities.
    """

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify:
            pool["ssl_context"] = context = create_urllib3_context()
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return host, pool


def open_session() -> requests.Session:
    session = requests.Session()
    session.headers["User-Agent"] = f"kinwatch/{__version__}"
    session.mount("https://", _TlsAdapter())
    return session


class RefusedError(DeliveryError):
    """The server answered, but not with success."""

    def __init__(self, response: requests.Response) -> None:
        self.status = status = response.status_code
        self.is_permanent = status < 500 and status not in _TEMPORARY
        super().__init__(_describe_status(status))
        if asked_s := _retry_after_s(response):
            self.wait_s = asked_s
        elif self.is_permanent:
            self.wait_s, self.is_refusal = REFUSAL_WAIT_S, True
        elif status == _TOO_MANY:
            self.wait_s, self.is_refusal = _TOO_MANY_WAIT_S, True


def _retry_after_s(response: requests.Response) -> float:
    """0 if it is absent, past or unreadable. A date counts from the server's clock: ours may be wrong."""
    asked, now = response.headers.get("Retry-After", ""), response.headers.get("Date")
    try:
        return max(0.0, float(asked))
    except ValueError:
        pass
    try:
        now_s = _read_date(now).timestamp() if now else clock.wall_s()
        return max(0.0, _read_date(asked).timestamp() - now_s)
    except (ValueError, OverflowError):
        return 0.0


def _read_date(text: str) -> datetime:
    date = parsedate_to_datetime(text)
    return date.replace(tzinfo=date.tzinfo or UTC)


def explain(error: OSError) -> DeliveryError:
    """Names the cause from the types in the chain of exceptions, since their text holds the URL."""
    chain: list[BaseException] = [error]
    while earlier := chain[-1].__context__:
        chain.append(earlier)
    causes: dict[Any, str] = {
        ssl.SSLCertVerificationError: "its TLS certificate cannot be verified; check it, and this clock",
        ssl.SSLError: "TLS cannot be set up with it; check the scheme and port in `url`",
        (requests.Timeout, TimeoutError): "it does not answer",
        requests.JSONDecodeError: "its answer is not JSON",
    }
    found = (cause for kind, cause in causes.items() if any(isinstance(each, kind) for each in chain))
    return DeliveryError(next(found, "it cannot be reached"))


def _describe_status(status: int) -> str:
    if status == _TOO_MANY:
        return f"its limit on requests or messages is used up (HTTP {status})"
    if 300 <= status < 400:
        return f"it answered with a redirect (HTTP {status}), which is not followed; give the final URL"
    if status in (401, 403):
        return f"it refused access (HTTP {status}); check the password, token or key"
    return f"it answered with HTTP {status}" + ("; check `url`" if status in (400, 404, 410) else "")


def read_url(key: str, secret: Secret) -> str:
    url = read_secret(key, secret).strip()
    try:
        prepared = requests.Request("GET", url).prepare().url or ""
    except ValueError:
        prepared = ""
    if not prepared.startswith(("http://", "https://")) or len(url.split()) != 1:
        raise InputError(f"`{key}` is not a URL; give one such as https://example.org/path")
    return url


@contextmanager
def request(method: str, url: str, **options: Any) -> Iterator[requests.Response]:
    """A successful response whose body is not yet read. Any failure is a `DeliveryError`."""
    options = {"timeout": TIMEOUT_S, "allow_redirects": False, "stream": True, **options}
    try:
        with open_session() as session, session.request(method, url, **options) as response:
            if not 200 <= response.status_code < 300:
                raise RefusedError(response)
            yield response
    except OSError as error:
        raise explain(error) from None


def call(method: str, url: str, **options: Any) -> None:
    with request(method, url, **options):
        pass
