"""Cuts what a broker sends into packets, and opens those that carry a message (MQTT 5.0, section 3.3)."""

import msgspec

from kinwatch.inputs.router import MAX_PAYLOAD_BYTES

_PUBLISH = 3
_MAX_HEAD_BYTES = 70_000  # holds the longest topic, and the packet's id
_MAX_PACKET_BYTES = MAX_PAYLOAD_BYTES + 2 * _MAX_HEAD_BYTES


class Publication(msgspec.Struct, frozen=True, gc=False):
    topic: str
    payload: bytes  # of one that is too long, only enough bytes for it to be refused
    retained: bool
    qos: int
    packet_id: int
    is_resent: bool


class Splitter:
    """Holds at most one packet of the longest usable size, however long those are that come."""

    def __init__(self, *, has_properties: bool) -> None:
        self._has_properties = has_properties  # as in MQTT 5
        self._rest = b""
        self._to_skip = 0

    def feed(self, data: bytes) -> list[Publication | bytes]:
        """The packets now complete, other kinds as they came. Raises `ValueError` if it is not MQTT."""
        skipped = min(self._to_skip, len(data))
        self._to_skip -= skipped
        data = self._rest + data[skipped:]
        packets: list[Publication | bytes] = []
        at, end = 0, len(data)
        while at < end and (sized := _read_length(data, at + 1, end)):
            length, start = sized
            stop, is_message = start + length, data[at] >> 4 == _PUBLISH
            is_too_long = length > _MAX_PACKET_BYTES
            if is_too_long and not is_message:
                raise ValueError(f"a packet of {length:,} bytes")
            if (start + _MAX_HEAD_BYTES if is_too_long else stop) > end:
                break
            packets.append(self._open(data, data[at], start, stop) if is_message else data[at:stop])
            at = stop
        self._rest = data[at:]
        self._to_skip += max(at - end, 0)
        return packets

    def _open(self, data: bytes, flags: int, start: int, stop: int) -> Publication:
        qos = flags >> 1 & 3
        topic_end = start + 2 + int.from_bytes(data[start : start + 2])
        at = id_end = topic_end + 2 if qos else topic_end
        if stop - start > _MAX_PACKET_BYTES:
            payload = bytes(MAX_PAYLOAD_BYTES + 1)
        else:
            if self._has_properties:
                at = sum(_read_length(data, at, stop) or (stop, 1))  # past their length, and them
            if at > stop:
                raise ValueError("a message that is shorter than its head")
            payload = data[at : min(stop, at + MAX_PAYLOAD_BYTES + 1)]
        topic = data[start + 2 : topic_end].decode(errors="replace")
        packet_id = int.from_bytes(data[topic_end:id_end])
        return Publication(topic, payload, bool(flags & 1), qos, packet_id, bool(flags & 8))


def _read_length(data: bytes, at: int, end: int) -> tuple[int, int] | None:
    """A variable byte integer and the place after it, or None if it has not all come."""
    length = 0
    for shift in (0, 7, 14, 21):
        if at >= end:
            return None
        byte = data[at]
        length |= (byte & 127) << shift
        at += 1
        if byte < 128:
            return length, at
    raise ValueError("a length of more than four bytes")
