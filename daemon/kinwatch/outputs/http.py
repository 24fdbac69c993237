"""HTTP for URLs that are secrets: verified, never redirected, and never shown in a log or an error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests

from kinwatch import __version__
from kinwatch.errors import InputError
from kinwatch.outputs.destination import DeliveryError
from kinwatch.secret import Secret, read_secret

TIMEOUT_S = 10.0

for _library in ("urllib3", "oauthlib", "requests_oauthlib"):  # they log URLs and tokens
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False


class RefusedError(DeliveryError):
    """The server answered, but not with success."""

    def __init__(self, status: int) -> None:
        super().__init__(describe_status(status))
        self.status = status


def describe_status(status: int) -> str:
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
    headers = {"User-Agent": f"kinwatch/{__version__}", **options.pop("headers", {})}
    options.setdefault("timeout", TIMEOUT_S)
    try:
        with requests.request(
            method, url, headers=headers, allow_redirects=False, stream=True, **options
        ) as response:
            if not 200 <= response.status_code < 300:
                raise RefusedError(response.status_code)
            yield response
    except requests.exceptions.SSLError:
        raise DeliveryError("its TLS certificate cannot be verified; check it, and this clock") from None
    except requests.Timeout:
        raise DeliveryError("it does not answer") from None
    except requests.JSONDecodeError:
        raise DeliveryError("its answer is not JSON") from None
    except OSError:
        raise DeliveryError("it cannot be reached") from None


def call(method: str, url: str, **options: Any) -> None:
    with request(method, url, **options):
        pass
