"""paho's client, but for how it reads messages.

paho makes five system calls for each message, and after each its thread must win the interpreter back from
the engine. So a flood would queue in the broker, where it delays and pushes out everyone's messages alike.
This reads all that has come at once, and leaves every packet but a message to paho.
"""

import io
import math
import time
from collections.abc import Callable
from itertools import groupby
from typing import Any, cast

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion

from kinwatch.system.mqtt.client import ReportingClient
from kinwatch.system.mqtt.packets import Publication, Splitter

_READ_BYTES = 64_000
_BURST_BYTES = 1_000_000
_FLOODED_REST_S = 0.05  # a flood's newest message passes from each read, and each costs the engine a step


class BurstClient(ReportingClient):
    """Calls `on_burst` in place of `on_message`, and acknowledges nothing by itself."""

    on_burst: Callable[[Client, list[Publication]], None]
    rest_s = 0.0  # between reads, so that a busy site does not wake this thread for each message
    is_flooded = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._splitter = Splitter(has_properties=self.protocol == MQTTProtocolVersion.MQTTv5)
        self._for_paho = io.BytesIO()
        self._has_ended = False
        self._read_s = -math.inf

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        rest_s = max(self.rest_s, _FLOODED_REST_S) if self.is_flooded else self.rest_s
        if (left_s := self._read_s + rest_s - time.monotonic()) > 0:
            time.sleep(left_s)
        data, has_ended = self._receive()
        self._read_s = time.monotonic() if len(data) < _BURST_BYTES // 4 else -math.inf  # behind, so no rest
        try:
            packets = self._splitter.feed(data)
        except ValueError:
            packets, has_ended = [], True
        for kind, run in groupby(packets, type):
            if kind is Publication:
                self.on_burst(self, cast(list[Publication], list(run)))
                continue
            for packet in run:
                self._for_paho = io.BytesIO(cast(bytes, packet))
                if failure := super().loop_read():
                    return failure
        self._has_ended = has_ended
        return super().loop_read() if has_ended else MQTTErrorCode.MQTT_ERR_SUCCESS

    def _receive(self) -> tuple[bytes, bool]:
        """What has come, and whether the connection has ended. TLS gives one record at a time."""
        data = bytearray()
        try:
            while len(data) < _BURST_BYTES:
                if not (piece := super()._sock_recv(_READ_BYTES)):
                    return bytes(data), True
                data += piece
        except OSError as error:
            return bytes(data), not isinstance(error, BlockingIOError)
        return bytes(data), False

    def _sock_recv(self, bufsize: int) -> bytes:
        """The one place where paho reads its socket."""
        if (data := self._for_paho.read(bufsize)) or self._has_ended:
            return data
        raise BlockingIOError
