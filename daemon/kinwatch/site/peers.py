"""Gateways on one broker watch each other.

Each keeps a retained pulse there, which says how long the others should wait for the next. It is sent by the
engine's thread, so it stops when that freezes, even though the connection lives and no will is sent.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Literal, Protocol

import msgspec

from kinwatch.config import Config
from kinwatch.config.section import check_id
from kinwatch.domain.alarm_kinds import Severity
from kinwatch.domain.phrases import Phrase, phrase
from kinwatch.domain.readings import Reading
from kinwatch.domain.time import DAY_S, MINUTE_S
from kinwatch.domain.topics import pulse_topic
from kinwatch.errors import PayloadError
from kinwatch.inputs.router import Message
from kinwatch.outputs.mqtt_output import Broker, MqttOutput

MAX_PEERS = 1000
_PULSES_IN_PATIENCE = 6
_MAX_STEP_S = 2.0  # a longer one is this gateway's own stall, in which it could hear nobody


class PeerHeartbeat(msgspec.Struct, frozen=True):
    state: Literal["watching", "stopped"]
    patience_s: Annotated[float, msgspec.Meta(ge=0, le=DAY_S)]
    residents: Annotated[int, msgspec.Meta(ge=0, le=10**6)]
    roster: Annotated[str, msgspec.Meta(max_length=64)]  # a digest of their ids
    beat: int = 0


class FaultSink(Protocol):
    def begin(self, part: str, reason: Phrase, residents: list[str], severity: Severity | None) -> None: ...

    def end(self, part: str) -> None: ...


@dataclass
class _Peer:
    pulse: PeerHeartbeat
    is_live: bool  # a retained pulse may be long dead
    unheard_s: float = 0.0  # counted only while this gateway could have heard it


@dataclass
class KnownPeers:
    """What outlasts a reload, after which the broker does not repeat its retained messages."""

    peers: dict[str, _Peer] = field(default_factory=dict)
    own_rosters: set[str] = field(default_factory=set)
    beat: int = 0


class PeerMonitor(MqttOutput):
    def __init__(
        self,
        config: Config,
        gateway: str,
        roll: KnownPeers,
        faults: FaultSink,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings = config.peers
        self._gateway = gateway
        self._roll = roll
        self._faults = faults
        self._clock = clock
        self._first = config.residents[0].id
        self._count = sum(each.is_person for each in config.residents)
        ids = " ".join(sorted(each.id for each in config.residents))
        self._roster = hashlib.sha256(ids.encode()).hexdigest()[:16]
        self._bearers = _bearers(config)
        self._ticked_s, self._pulsed_s = clock(), -math.inf
        self._is_stopping = False
        self.topics = [pulse_topic("+" if config.peers.enabled else gateway)]

    @property
    def watching(self) -> list[str]:
        """The gateways that would report this one's silence."""
        return sorted(
            name
            for name, peer in self._roll.peers.items()
            if self._settings.enabled
            and peer.is_live
            and peer.pulse.state == "watching"
            and peer.unheard_s <= peer.pulse.patience_s
        )

    def connected(self, broker: Broker) -> None:
        self._roll.own_rosters.add(self._roster)
        self._roll.peers.pop(self._gateway, None)
        self._pulse(broker)

    def stopping(self, broker: Broker) -> None:
        self._is_stopping = True
        self._pulse(broker)

    def heard(self, message: Message, broker: Broker) -> Iterable[Reading]:
        name = message.topic.split("/")[2]
        if not self._settings.enabled:
            if message.retained and message.payload:  # from when it was enabled
                broker.publish(message.topic, b"", retain=True)
        elif not message.payload:
            self._forget(name)
        elif name == self._gateway:
            self._hear_own_name(_read(name, message.payload), message)
        else:
            self._hear_peer(name, _read(name, message.payload), message, broker)
        return []

    def tick(self, resident: str, broker: Broker) -> None:
        if resident != self._first or not self._settings.enabled:
            return
        now_s = self._clock()
        step_s, self._ticked_s = min(now_s - self._ticked_s, _MAX_STEP_S), now_s
        if now_s - self._pulsed_s >= self._settings.silent_s / _PULSES_IN_PATIENCE:
            self._pulse(broker)
        for name, peer in self._roll.peers.items():
            peer.unheard_s += step_s if broker.is_connected else 0.0
            if peer.unheard_s > peer.pulse.patience_s:
                self._report(name, peer.pulse)

    def _pulse(self, broker: Broker) -> None:
        if not self._settings.enabled:
            return
        self._pulsed_s = self._clock()
        self._roll.beat += 1
        pulse = PeerHeartbeat("watching", self._settings.silent_s, self._count, self._roster, self._roll.beat)
        if self._is_stopping:
            patience_s = self._settings.stopped_min * MINUTE_S
            pulse = msgspec.structs.replace(pulse, state="stopped", patience_s=patience_s)
        broker.retain(pulse_topic(self._gateway), msgspec.json.encode(pulse))

    def _hear_own_name(self, pulse: PeerHeartbeat, message: Message) -> None:
        """Many a Pi is called raspberrypi."""
        if not message.retained and pulse.roster not in self._roll.own_rosters:
            reason = phrase("fault.same_gateway_name", gateway=self._gateway)
            self._faults.begin("gateway's name", reason, self._bearers, None)

    def _hear_peer(self, name: str, pulse: PeerHeartbeat, message: Message, broker: Broker) -> None:
        known = self._roll.peers.get(name)
        if pulse.roster == self._roster and (message.retained or pulse.state == "stopped"):
            # This gateway under an earlier name, or the machine that it replaces.
            broker.publish(message.topic, b"", retain=True)
        elif known is None and len(self._roll.peers) >= MAX_PEERS:
            raise PayloadError(f"over {MAX_PEERS:,} gateways share this broker; divide them between brokers")
        elif not message.retained or known is None or known.pulse != pulse:
            self._roll.peers[name] = _Peer(pulse, is_live=not message.retained)
            # One that was retained may be long dead, so it mends nothing.
            if pulse.state == "watching" and not message.retained:
                self._faults.end(_part(name))

    def _forget(self, name: str) -> None:
        if self._roll.peers.pop(name, None):
            self._faults.end(_part(name))

    def _report(self, name: str, pulse: PeerHeartbeat) -> None:
        is_stopped = pulse.state == "stopped"
        code = "fault.gateway_stopped" if is_stopped else "fault.gateway_silent"
        reason = phrase(code, gateway=name, count=pulse.residents)
        self._faults.begin(_part(name), reason, self._bearers, None if is_stopped else "urgent")


def _part(name: str) -> str:
    return f"gateway {name}"


def _read(name: str, payload: bytes) -> PeerHeartbeat:
    try:
        check_id("gateway", name)
        return msgspec.json.decode(payload, type=PeerHeartbeat)
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"it is not a gateway's pulse ({error})") from error


def _bearers(config: Config) -> list[str]:
    """Every alarm is some resident's. These few reach each destination, without ringing it many times."""
    ids = [each.id for each in config.residents]
    bearers: list[str] = []
    tables = (table for _, table in config.destinations if "monitor_fault" in table.kinds)
    for table in sorted(tables, key=lambda table: len(table.residents or ids)):
        if not any(map(table.serves, bearers)):
            bearers.append(next(filter(table.serves, ids)))
    return bearers or ids[:1]
