"""Reports another gateway on the same broker whose pulse has stopped."""

from dataclasses import dataclass

from kinwatch.config import Config
from kinwatch.domain.phrases import phrase
from kinwatch.errors import PayloadError
from kinwatch.outputs.pulse import FaultSink, Pulse
from kinwatch.system import clock

MAX_PEERS = 1000
_MAX_STEP_S = 2.0  # a longer one is this gateway's own stall, in which it could hear nobody


@dataclass
class _Peer:
    pulse: Pulse
    is_live: bool  # a retained pulse may be long dead
    unheard_s: float = 0.0  # counted only while this gateway could have heard it


class PeerMonitor:
    """Knows the other gateways, and for how long each has been silent. It outlasts a reload."""

    def __init__(self, config: Config, gateway: str, faults: FaultSink) -> None:
        self._faults = faults
        self._peers: dict[str, _Peer] = {}
        self._ticked_s = clock.monotonic_s()
        self.follow(config, gateway)

    @property
    def watching(self) -> list[str]:
        return sorted(
            name
            for name, peer in self._peers.items()
            if peer.is_live and peer.pulse.state == "watching" and peer.unheard_s <= peer.pulse.patience_s
        )

    def follow(self, config: Config, gateway: str) -> None:
        self._residents = _residents_to_alarm(config)
        self._peers.pop(gateway, None)

    def hear(self, name: str, pulse: Pulse, *, is_retained: bool) -> None:
        known = self._peers.get(name)
        if known is None and len(self._peers) >= MAX_PEERS:
            raise PayloadError(f"over {MAX_PEERS:,} gateways share this broker; divide them between brokers")
        if not is_retained or known is None or known.pulse != pulse:
            self._peers[name] = _Peer(pulse, is_live=not is_retained)
            # One that was retained may be long dead, so it ends no fault.
            if pulse.state == "watching" and not is_retained:
                self._faults.end(_part(name))

    def forget(self, name: str) -> None:
        if self._peers.pop(name, None):
            self._faults.end(_part(name))

    def report_same_name(self, gateway: str) -> None:
        """Many a Pi is called raspberrypi."""
        reason = phrase("fault.same_gateway_name", gateway=gateway)
        self._faults.begin("gateway's name", reason, self._residents, None)

    def tick(self, *, can_hear: bool) -> None:
        now_s = clock.monotonic_s()
        step_s, self._ticked_s = min(now_s - self._ticked_s, _MAX_STEP_S), now_s
        for name, peer in self._peers.items():
            peer.unheard_s += step_s if can_hear else 0.0
            if peer.unheard_s > peer.pulse.patience_s:
                self._report(name, peer.pulse)

    def _report(self, name: str, pulse: Pulse) -> None:
        is_stopped = pulse.state == "stopped"
        code = "fault.gateway_stopped" if is_stopped else "fault.gateway_silent"
        reason = phrase(code, gateway=name, count=pulse.residents)
        self._faults.begin(_part(name), reason, self._residents, None if is_stopped else "urgent")


def _part(name: str) -> str:
    return f"gateway {name}"


def _residents_to_alarm(config: Config) -> list[str]:
    """Every alarm is some resident's. These few reach each destination, without ringing it many times."""
    ids = [each.id for each in config.residents]
    chosen: list[str] = []
    tables = (table for _, table in config.destinations if "monitor_fault" in table.kinds)
    for table in sorted(tables, key=lambda table: len(table.residents or ids)):
        if not any(map(table.serves, chosen)):
            chosen.append(next(filter(table.serves, ids)))
    return chosen or ids[:1]
