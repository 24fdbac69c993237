"""One message to a SIA DC-09 receiver, over a TCP connection of its own, and the receiver's answer."""

import secrets
import socket
import threading
import time

from kinwatch.config.sia import Sia
from kinwatch.errors import InputError
from kinwatch.outputs.destination import DeliveryError
from kinwatch.outputs.sia_frames import SiaAnswer, SiaMessage, cipher, read_answer, write_message
from kinwatch.secret import read_secret

TIMEOUT_S = 10.0
_MAX_ANSWER_BYTES = 4096
_LAST_SEQUENCE = 9999


class NotUnderstoodError(DeliveryError):
    """The receiver said DUH."""


class SiaLink:
    """Alarms and link tests may use it at once, so that a hanging test holds up no alarm."""

    def __init__(self, place: str, settings: Sia) -> None:
        self._settings = settings
        self._key = _read_key(f"{place}.key", settings)
        self._lock = threading.Lock()
        self._sequences: dict[str, int] = {}  # by account
        self._clock_error_s = 0.0

    def compose(self, account: str, event: str | None) -> SiaMessage:
        with self._lock:
            # A random start, or the first message after a restart might be dropped as a repeat.
            last = self._sequences.get(account) or secrets.randbelow(_LAST_SEQUENCE)
            sequence = self._sequences[account] = last % _LAST_SEQUENCE + 1
        return SiaMessage(
            sequence, self._settings.receiver.upper(), self._settings.prefix.upper(), account, event
        )

    def send(self, message: SiaMessage) -> None:
        answer = self._exchange(message)
        if answer.word == "NAK" and answer.wall_s is not None:
            self._clock_error_s = time.time() - answer.wall_s  # a Pi's clock is wrong after a power cut
            answer = self._exchange(message)
        if answer.word == "NAK":
            self._clock_error_s = 0.0  # so the time was not the cause
            raise DeliveryError("the receiver refused it (NAK); check the account, `key` and `key_format`")
        if answer.word == "DUH":
            what = f"the code {message.event[:2]}" if message.event else "link tests"
            remedy = "set another in `codes`" if message.event else "set `supervise_s = 0`"
            raise NotUnderstoodError(f"the receiver does not know {what} (DUH); {remedy}")

    def _exchange(self, message: SiaMessage) -> SiaAnswer:
        try:
            with socket.create_connection((self._settings.host, self._settings.port), TIMEOUT_S) as link:
                link.sendall(write_message(message, time.time() - self._clock_error_s, self._key))
                raw = _read_frame(link)
        except TimeoutError:
            raise DeliveryError(
                "the receiver does not answer; check `host`, `port` and the account"
            ) from None
        except OSError as error:
            raise DeliveryError(f"the receiver cannot be reached ({error.strerror})") from None
        return read_answer(raw, message, self._key)


def _read_frame(link: socket.socket) -> bytes:
    raw, deadline_s = b"", time.monotonic() + TIMEOUT_S
    while b"\r" not in raw and len(raw) < _MAX_ANSWER_BYTES:
        link.settimeout(max(deadline_s - time.monotonic(), 1e-6))
        if not (more := link.recv(_MAX_ANSWER_BYTES)):
            raise DeliveryError("the receiver hung up without an answer; check the account and `key`")
        raw += more
    return raw[: raw.find(b"\r") + 1]


def _read_key(key: str, settings: Sia) -> bytes | None:
    if settings.key is None:
        return None
    text = read_secret(key, settings.key).strip()
    try:
        decoded = bytes.fromhex(text) if settings.key_format == "hex" else text.encode("ascii")
    except ValueError:
        decoded = b""
    if len(decoded) not in (16, 24, 32):
        raise InputError(
            f'`{key}` must be 16, 24 or 32 characters, or with key_format = "hex" 32, 48 or 64 hex digits'
        )
    cipher(decoded)  # loads the library now, and not in an emergency
    return decoded
