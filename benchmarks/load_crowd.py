"""Many residents' wearables and buttons, played from real recordings faster than paho could send them."""

import time
from collections import deque
from dataclasses import dataclass
from itertools import count, cycle

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from kinwatch.config import Config, Resident, Wearable
from kinwatch.domain.readings import Motion
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.inputs.wearable import even_samples
from kinwatch.models.part import ModelSet, ResidentModels
from kinwatch.motion.windows import LENGTH, RATE_HZ

PRESS = b'{"action": "emergency"}'
_TICK_S = 0.001


@dataclass(frozen=True)
class Call:
    """A message that must raise an alarm."""

    resident: str
    kind: str
    sent_s: float


def in_seconds(accel_g):
    return accel_g[: len(accel_g) // RATE_HZ * RATE_HZ].astype(float).round(3).reshape(-1, RATE_HZ, 3)


def encoded(seconds_g):
    return [msgspec.json.encode(second_g.tolist()) for second_g in seconds_g]


def as_fall(accel_g, models):
    """Its seconds, up to the one that makes the engine suspect it. None if that takes less than a window."""
    config = Config(residents=(Resident(id="r", wearables=(Wearable(name="w", topic="w"),)),))
    engine = Engine(config, {"r": ResidentModels({"w": ModelSet(models)})}, Now(0, 0))
    seconds_g = in_seconds(accel_g)
    for second, second_g in enumerate(seconds_g):
        motion = Motion("r", "w", even_samples(second, RATE_HZ, second_g))
        if any(alarm.kind == "fall" for alarm in engine.step([motion], Now(second, second))):
            return encoded(seconds_g[: second + 1]) if second >= LENGTH // RATE_HZ - 1 else None
    return None


def packet(topic, payload):
    """MQTT 3.1.1's PUBLISH at QoS 0, of under 16 kB."""
    length = 2 + len(topic) + len(payload)
    size = (length,) if length < 128 else (length & 127 | 128, length >> 7)
    return b"".join((bytes((0x30, *size, 0, len(topic))), topic, payload))


def samples_packet(number, second, accel):
    return packet(b"wearables/r%d" % number, b'{"time":%d,"rate_hz":50,"accel":%s}' % (second, accel))


class Line:
    """A connection that only sends."""

    def __init__(self, port):
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.connect("127.0.0.1", port, keepalive=3600)
        while not self._client.is_connected():
            self._client.loop()
        self._client.socket().setblocking(True)
        self.send = self._client.socket().sendall


class Crowd:
    """Each wearable plays the same tape from a place of its own. They send in turn, through the second."""

    def __init__(self, port, size, tape, falls):
        self.size = size
        self.sent = 0
        self._tape, self._falls = tape, cycle(falls)
        self._wearables, self._buttons = Line(port), Line(port)
        self._falling = {}  # by wearable: the seconds of its fall that are still to go
        self._fallers = (number % size for number in count(0, 7))
        self._pressers = (number % size for number in count(1))

    def seconds_sent(self, number):
        return (self.sent + self.size - 1 - number) // self.size

    def play(self, duration_s, *, speed=1.0, falls_per_s=0.0, presses_per_s=0.0, until=lambda: False):
        """Returns the calls that it made, and the messages a second that it reached."""
        calls, start_s, first, fall_count, press_count = [], time.monotonic(), self.sent, 0, 0
        while ((elapsed_s := time.monotonic() - start_s) < duration_s or self._falling) and not until():
            if fall_count < falls_per_s * min(elapsed_s, duration_s):
                fall_count += 1
                self._falling.setdefault(next(self._fallers), deque(next(self._falls)))
            if press_count < presses_per_s * elapsed_s:
                press_count, number = press_count + 1, next(self._pressers)
                calls.append(Call(f"r{number}", "sos", time.monotonic()))
                self._buttons.send(packet(b"buttons/r%d" % number, PRESS))
            due = min(first + int(elapsed_s * speed * self.size) - self.sent, 200)
            self._wearables.send(b"".join([self._next_message(calls) for _ in range(due)]))
            time.sleep(_TICK_S if due < 200 else 0)
        return calls, (self.sent - first) / elapsed_s

    def _next_message(self, calls):
        second, number = divmod(self.sent, self.size)
        self.sent += 1
        accel = self._tape[(second + 37 * number) % len(self._tape)]
        if fall := self._falling.get(number):
            accel = fall.popleft()
            if not fall:
                del self._falling[number]
                calls.append(Call(f"r{number}", "fall", time.monotonic()))
        return samples_packet(number, second, accel)
