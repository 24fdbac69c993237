"""The pulse by which gateways on one broker find and watch each other.

Each keeps a retained pulse there, which says how long the others should wait for the next. It is sent by the
engine's thread, so it stops when that freezes, even though the connection lives and no will is sent.
"""

import hashlib
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal, Protocol

import msgspec

from kinwatch.config import Config
from kinwatch.config.section import check_id
from kinwatch.domain.alarm_kinds import Severity
from kinwatch.domain.phrases import Phrase
from kinwatch.domain.readings import Reading
from kinwatch.domain.time import DAY_S, MINUTE_S
from kinwatch.domain.topics import pulse_topic
from kinwatch.errors import PayloadError
from kinwatch.inputs.router import Message
from kinwatch.outputs.mqtt_output import Broker, MqttOutput
from kinwatch.system import clock

if TYPE_CHECKING:
    from kinwatch.site.peers import PeerMonitor

_PULSES_IN_PATIENCE = 6


class Pulse(msgspec.Struct, frozen=True):
    """What a gateway says of itself to the others."""

    state: Literal["watching", "stopped"]
    patience_s: Annotated[float, msgspec.Meta(ge=0, le=DAY_S)]
    residents: Annotated[int, msgspec.Meta(ge=0, le=10**6)]
    roster: Annotated[str, msgspec.Meta(max_length=64)]  # a digest of their ids
    beat: int = 0


class FaultSink(Protocol):
    """Where the faults of other gateways are reported."""

    def begin(self, part: str, reason: Phrase, residents: list[str], severity: Severity | None) -> None: ...

    def end(self, part: str) -> None: ...


class PulseOutput(MqttOutput):
    """Sends this gateway's pulse, and starts a `PeerMonitor` once it hears another gateway's."""

    def __init__(
        self, config: Config, gateway: str, faults: FaultSink, earlier: "PulseOutput | None"
    ) -> None:
        """`earlier` is the one that a reload replaces, after which no retained message is heard again."""
        self.topics = [pulse_topic("+" if config.peers.enabled else gateway)]
        self._config, self._gateway, self._faults = config, gateway, faults
        self._count = sum(each.is_person for each in config.residents)
        ids = " ".join(sorted(each.id for each in config.residents))
        self._roster = hashlib.sha256(ids.encode()).hexdigest()[:16]
        self._own_rosters: set[str] = {self._roster, *(earlier._own_rosters if earlier else ())}
        self._beat: int = earlier._beat if earlier else 0
        self._sent_s = -math.inf
        self._is_stopping = False
        self._monitor: PeerMonitor | None = earlier._monitor if earlier else None

    @property
    def watched_by(self) -> list[str]:
        """The gateways that would report this one's silence."""
        return self._monitor.watching if self._monitor and self._config.peers.enabled else []

    def connected(self, broker: Broker) -> None:
        if self._monitor:
            self._monitor.follow(self._config, self._gateway)
        self._send(broker)

    def stopping(self, broker: Broker) -> None:
        self._is_stopping = True
        self._send(broker)

    def heard(self, message: Message, broker: Broker) -> Iterable[Reading]:
        name = message.topic.split("/")[2]
        if not self._config.peers.enabled:
            if message.retained and message.payload:  # from when it was enabled
                broker.publish(message.topic, b"", retain=True)
            return []
        if not message.payload:
            if self._monitor:
                self._monitor.forget(name)
            return []
        pulse = _read(name, message.payload)
        if name == self._gateway:
            if not message.retained and pulse.roster not in self._own_rosters:
                self._peers().report_same_name(name)
        elif pulse.roster == self._roster and (message.retained or pulse.state == "stopped"):
            # This gateway under an earlier name, or the machine that it replaces.
            broker.publish(message.topic, b"", retain=True)
        else:
            self._peers().hear(name, pulse, is_retained=message.retained)
        return []

    def tick(self, resident: str, broker: Broker) -> None:
        if resident != self._config.residents[0].id or not self._config.peers.enabled:
            return
        if clock.monotonic_s() - self._sent_s >= self._config.peers.silent_s / _PULSES_IN_PATIENCE:
            self._send(broker)
        if self._monitor:
            self._monitor.tick(can_hear=broker.is_connected)

    def _peers(self) -> "PeerMonitor":
        from kinwatch.site.peers import PeerMonitor

        self._monitor = self._monitor or PeerMonitor(self._config, self._gateway, self._faults)
        return self._monitor

    def _send(self, broker: Broker) -> None:
        settings = self._config.peers
        if not settings.enabled:
            return
        self._sent_s = clock.monotonic_s()
        self._beat += 1
        pulse = Pulse("watching", settings.silent_s, self._count, self._roster, self._beat)
        if self._is_stopping:
            pulse = msgspec.structs.replace(
                pulse, state="stopped", patience_s=settings.stopped_min * MINUTE_S
            )
        broker.retain(pulse_topic(self._gateway), msgspec.json.encode(pulse))


def _read(name: str, payload: bytes) -> Pulse:
    try:
        check_id("gateway", name)
        return msgspec.json.decode(payload, type=Pulse)
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"it is not a gateway's pulse ({error})") from error
