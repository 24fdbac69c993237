"""What a destination is given, what it must offer, and what it may ask of the daemon."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

import msgspec

from kinwatch.config.destinations import DestinationTable
from kinwatch.domain.alarm_kinds import Severity
from kinwatch.domain.alarms import Alarm, AlarmState
from kinwatch.domain.readings import AlarmCommand

log = logging.getLogger(__name__)


class FaultLog:
    def __init__(self, failing: str, mended: str) -> None:
        self._failing = failing
        self._mended = mended
        self._cause: str | None = None

    def note(self, cause: str | None) -> None:
        if cause and cause != self._cause:
            log.warning("%s: %s", self._failing, cause)
        elif self._cause and not cause:
            log.info("%s", self._mended)
        self._cause = cause


# A repeat of an acknowledged alarm is the new round of an emergency that nobody has resolved.
Purpose: TypeAlias = Literal["change", "repeat", "digest", "test"]

REFUSAL_WAIT_S = 30.0  # after a first refusal that is not expected to pass
LONGEST_WAIT_S = 600.0  # whatever a service asks for


class Delivery(msgspec.Struct, frozen=True, kw_only=True):
    """One message for one destination. It is never about a suspected fall."""

    id: str  # the same in each attempt, and across restarts
    purpose: Purpose
    severity: Severity  # a digest is a notice; a test is an emergency, to show that one would be heard
    title: str  # one line of plain text
    body: str  # plain text
    message: dict[str, Any]  # the alarm's JSON message; a digest's is {"time", "alarms"}, a test's {"time"}
    alarms: tuple[Alarm, ...] = ()  # one for a change or a repeat, several for a digest, none for a test
    reached: tuple[str, ...] = ()  # from the `DeliveryError` of an attempt that partly succeeded

    @property
    def alarm(self) -> Alarm | None:
        """The alarm that a change or a repeat is about."""
        return self.alarms[0] if self.purpose in ("change", "repeat") else None

    @property
    def needs_action(self) -> bool:
        """False for news of who took an alarm or how it ended, which should wake nobody."""
        return self.purpose in ("repeat", "test") or (self.alarm is not None and self.alarm.state == "raised")

    @property
    def is_first_call(self) -> bool:
        """News that someone needs help, which is worth a request even to a service that has been refusing."""
        return self.needs_action and self.purpose != "repeat" and self.severity in ("emergency", "urgent")


class DeliveryError(Exception):
    """A failed attempt. Its text is logged and shown to users, so it must hold no URL, token or key.

    The service wants no request for `wait_s`. That doubles with each failure that `is_refusal`.
    """

    def __init__(self, cause: str, *, wait_s: float = 0.0, is_refusal: bool = False) -> None:
        super().__init__(cause)
        self.wait_s = wait_s
        self.is_refusal = is_refusal
        self.reached: tuple[str, ...] = ()  # the destination's own marks for what it need not send again

    def pause_s(self, earlier_refusals: int) -> float:
        doublings = min(earlier_refusals, 10) if self.is_refusal else 0
        return min(self.wait_s * 2.0**doublings, LONGEST_WAIT_S)


class Destination(Protocol):
    @property
    def settings(self) -> DestinationTable: ...

    def send(self, delivery: Delivery) -> None:
        """Return once the other end has confirmed it, or raise `DeliveryError` to have it tried again.

        It must time out by itself. Calls come one at a time, but one that hangs all the same is left behind.
        """


class OutputStorage(Protocol):
    """A little JSON for each key that outlives the daemon. A write returns once it is on the disk.

    If the disk fails or stalls it returns all the same, and reads still give what was written.
    """

    def get(self, key: str) -> Any:
        """None if there is nothing."""

    def set(self, key: str, value: Any) -> None: ...

    def delete(self, key: str) -> None: ...

    def items(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Health:
    progressing: bool  # the engine has made a step in the last seconds
    seeing: bool  # the broker is connected, and kinwatch is wholly blind for no resident
    delivering: bool  # no destination, the broker included, keeps failing

    @property
    def ok(self) -> bool:
        return self.progressing and self.seeing and self.delivering


class Host(Protocol):
    """The daemon as one output sees it. Any thread may use any of this."""

    @property
    def memory(self) -> OutputStorage: ...

    @property
    def stopping(self) -> threading.Event:
        """Set when the daemon stops: a task waits on this in place of sleeping."""

    def command(self, command: AlarmCommand) -> None:
        """Hand a carer's word to the engine. Returns once its effect is committed."""

    def alarm_state(self, alarm_id: str) -> AlarmState | None:
        """None once it has ended."""

    def trouble(self, cause: str | None) -> None:
        """Say that the link is failing, or with None that it works. It counts like the result of a `send`.

        `cause` must hold no secret. From an output that is no destination, it is a `monitor_fault`'s reason.
        """

    def health(self) -> Health: ...

    def overview(self) -> Future[dict[str, Any]]:
        """What `kinwatch status` is told. The engine's thread answers, so a stuck one never does."""


# Runs on a thread of its own until `Host.stopping` is set. If it raises, it is logged and started again.
Task: TypeAlias = Callable[[], None]


@dataclass
class Outputs:
    """Each by its name. A destination may have a task too; a heartbeat has only a task."""

    destinations: dict[str, Destination] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)


_CAUSE = "its part of the config, or its secret, cannot be used"


@dataclass(frozen=True)
class LeftOut:
    """It counts as failing, so its outbox waits for it, later tiers do not, and the heartbeat stops."""

    settings: DestinationTable
    host: Host

    def send(self, delivery: Delivery) -> None:
        raise DeliveryError(_CAUSE)

    def report(self) -> None:
        self.host.trouble(_CAUSE)
