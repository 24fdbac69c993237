"""SIA DC-09 on the wire: one message over a TCP connection of its own, and the receiver's answer."""

import re
import secrets
import socket
import string
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from kinwatch.config.destinations import Sia
from kinwatch.config.secret import read_secret
from kinwatch.errors import InputError
from kinwatch.outputs.destination import DeliveryError
from kinwatch.system import clock

TIMEOUT_S = 10.0
_MAX_ANSWER_BYTES = 4096
_LAST_SEQUENCE = 9999
_BLOCK_BYTES = 16
_STAMP = "_%H:%M:%S,%m-%d-%Y"
_FRAME = re.compile(r"\n([0-9A-Fa-f]{4})([0-9A-Fa-f]{4})([ -~]*)\r")
_ANSWER = re.compile(r'"(\*?)(ACK|NAK|DUH)"(\d{4})([^[]*)\[(.*)')


@dataclass(frozen=True)
class SiaMessage:
    """One event or link test, before it is framed."""

    sequence: int
    receiver: str
    prefix: str
    account: str
    event: str | None  # a code and a zone, as "MA001"; None is a link test


@dataclass(frozen=True)
class SiaAnswer:
    """The receiver's answer to a message."""

    verdict: str  # ACK; NAK, which asks for it again; or DUH, for a message that the receiver cannot handle
    wall_s: float | None = None  # the receiver's time, in a NAK


def crc16(text: str) -> int:
    """CRC-16/ARC."""
    crc = 0
    for byte in text.encode("ascii"):
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return crc


def write_message(message: SiaMessage, wall_s: float, key: bytes | None) -> bytes:
    data = f"#{message.account}|Nri1/{message.event}" if message.event else ""
    content = f"{data}]{datetime.fromtimestamp(wall_s, UTC):{_STAMP}}"
    token = "SIA-DCS" if message.event else "NULL"
    if key:
        token, content = f"*{token}", _encrypt(f"|{content}" if data else content, key)
    text = f'"{token}"{message.sequence:04d}R{message.receiver}L{message.prefix}#{message.account}[{content}'
    return f"\n{crc16(text):04X}{len(text):04X}{text}\r".encode("ascii")


def read_answer(raw: bytes, message: SiaMessage, key: bytes | None) -> SiaAnswer:
    """Raises `DeliveryError` unless it is a sound answer to this very message."""
    frame = _FRAME.fullmatch(raw.decode("latin-1"))
    is_whole = frame and (int(frame[1], 16), int(frame[2], 16)) == (crc16(frame[3]), len(frame[3]))
    if not (frame and is_whole and (answer := _ANSWER.fullmatch(frame[3]))):
        raise DeliveryError("its answer is damaged or is not SIA DC-09; check `host` and `port`")
    star, verdict, sequence, address, content = answer.groups()
    if verdict == "NAK":  # which is never encrypted, and has no sequence number
        return SiaAnswer(verdict, _time_in(content))
    account = address.partition("#")[2].upper()
    if int(sequence) != message.sequence or account not in ("", message.account):
        raise DeliveryError("it answered another message")
    if verdict == "ACK" and key and not (star and _time_in(_decrypt(content, key))):
        raise DeliveryError("its acknowledgement is not encrypted with `key`")
    return SiaAnswer(verdict)


def _time_in(content: str) -> float | None:
    try:
        return datetime.strptime(content.rpartition("]")[2], _STAMP).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _encrypt(text: str, key: bytes) -> str:
    """The random padding goes in front, where it does the work of the IV."""
    pad = "".join(
        secrets.choice(string.ascii_letters) for _ in range(_BLOCK_BYTES - len(text) % _BLOCK_BYTES)
    )
    return bytes(cipher(key).encryptor().update((pad + text).encode("ascii"))).hex().upper()


def _decrypt(text: str, key: bytes) -> str:
    try:
        return bytes(cipher(key).decryptor().update(bytes.fromhex(text))).decode("latin-1")
    except ValueError:
        return ""


def cipher(key: bytes) -> Any:
    """The standard fixes the IV at zero."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes  # 7 MB, so only with a key

    return Cipher(algorithms.AES(key), modes.CBC(bytes(_BLOCK_BYTES)))


class NotUnderstoodError(DeliveryError):
    """The receiver said DUH."""


class SiaLink:
    """Sends to one receiver. Alarms and link tests may use it at once, so a hanging test delays no alarm."""

    def __init__(self, key: str, settings: Sia) -> None:
        self._settings = settings
        self._key = _read_key(f"{key}.key", settings)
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
        if answer.verdict == "NAK" and answer.wall_s is not None:
            self._clock_error_s = clock.wall_s() - answer.wall_s  # a Pi's clock is wrong after a power cut
            answer = self._exchange(message)
        if answer.verdict == "NAK":
            self._clock_error_s = 0.0  # so the time was not the cause
            raise DeliveryError("the receiver refused it (NAK); check the account, `key` and `key_format`")
        if answer.verdict == "DUH":
            what = f"the code {message.event[:2]}" if message.event else "link tests"
            remedy = "set another in `codes`" if message.event else "set `supervise_s = 0`"
            raise NotUnderstoodError(f"the receiver does not know {what} (DUH); {remedy}")

    def _exchange(self, message: SiaMessage) -> SiaAnswer:
        try:
            with socket.create_connection((self._settings.host, self._settings.port), TIMEOUT_S) as link:
                link.sendall(write_message(message, clock.wall_s() - self._clock_error_s, self._key))
                raw = _read_frame(link)
        except TimeoutError:
            raise DeliveryError(
                "the receiver does not answer; check `host`, `port` and the account"
            ) from None
        except OSError as error:
            raise DeliveryError(f"the receiver cannot be reached ({error.strerror})") from None
        return read_answer(raw, message, self._key)


def _read_frame(link: socket.socket) -> bytes:
    raw, deadline_s = b"", clock.monotonic_s() + TIMEOUT_S
    while b"\r" not in raw and len(raw) < _MAX_ANSWER_BYTES:
        link.settimeout(max(deadline_s - clock.monotonic_s(), 1e-6))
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
