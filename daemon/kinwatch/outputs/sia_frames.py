"""SIA DC-09 on the wire: LF, a CRC, a length, the message, CR."""

import re
import secrets
import string
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from kinwatch.outputs.destination import DeliveryError

_BLOCK_BYTES = 16
_STAMP = "_%H:%M:%S,%m-%d-%Y"
_FRAME = re.compile(r"\n([0-9A-Fa-f]{4})([0-9A-Fa-f]{4})([ -~]*)\r")
_ANSWER = re.compile(r'"(\*?)(ACK|NAK|DUH)"(\d{4})([^[]*)\[(.*)')


@dataclass(frozen=True)
class SiaMessage:
    sequence: int
    receiver: str
    prefix: str
    account: str
    event: str | None  # a code and a zone, as "MA001"; None is a link test


@dataclass(frozen=True)
class SiaAnswer:
    word: str  # ACK; NAK, which asks for it again; or DUH, for a message that the receiver cannot handle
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
    star, word, sequence, address, content = answer.groups()
    if word == "NAK":  # which is never encrypted, and has no sequence number
        return SiaAnswer(word, _time_in(content))
    account = address.partition("#")[2].upper()
    if int(sequence) != message.sequence or account not in ("", message.account):
        raise DeliveryError("it answered another message")
    if word == "ACK" and key and not (star and _time_in(_decrypt(content, key))):
        raise DeliveryError("its acknowledgement is not encrypted with `key`")
    return SiaAnswer(word)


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
