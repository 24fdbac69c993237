"""Which topics to listen to, and each message on them to readings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

import msgspec

from kinwatch.config import Config
from kinwatch.errors import PayloadError
from kinwatch.inputs.command import parse_command
from kinwatch.inputs.readings import Motion, Reading
from kinwatch.inputs.wearable import parse_wearable
from kinwatch.topics import command_topic

MAX_PAYLOAD_BYTES = 1_000_000  # over ten minutes of samples at 50 Hz


class Message(msgspec.Struct, frozen=True):
    topic: str
    payload: bytes
    retained: bool = False


@dataclass(frozen=True)
class Route:
    resident: str
    parse: Callable[[Message], Iterable[Reading]]
    urgent: bool = False  # rare, and must never wait behind a flood of samples


class Router:
    def __init__(self, config: Config) -> None:
        self.routes: dict[str, list[Route]] = {}
        for resident in config.residents:
            self._add(
                command_topic(resident.id),
                Route(resident.id, partial(_command, resident.id, config.zone), urgent=True),
            )
            for wearable in resident.wearables:
                self._add(wearable.topic, Route(resident.id, partial(_motion, resident.id, wearable.name)))

    @property
    def urgent_topics(self) -> set[str]:
        return {topic for topic, routes in self.routes.items() if any(route.urgent for route in routes)}

    def read(self, message: Message, dropped: Callable[[str, str, PayloadError], None]) -> list[Reading]:
        """`dropped` is told the resident, the topic and the cause of what cannot be used."""
        readings: list[Reading] = []
        for route in self.routes.get(message.topic, ()):
            try:
                if len(message.payload) > MAX_PAYLOAD_BYTES:
                    raise PayloadError(f"it is over {MAX_PAYLOAD_BYTES:,} bytes; send smaller messages")
                readings += route.parse(message)
            except PayloadError as error:
                dropped(route.resident, message.topic, error)
        return readings

    def _add(self, topic: str, route: Route) -> None:
        self.routes.setdefault(topic, []).append(route)


def _command(resident: str, zone: tzinfo | None, message: Message) -> Iterable[Reading]:
    if message.retained:
        raise PayloadError("it is a retained command, which may be old; publish commands without retain")
    return [parse_command(message.payload, resident, zone)] if message.payload else []


def _motion(resident: str, wearable: str, message: Message) -> Iterable[Reading]:
    if message.retained or not message.payload:  # the broker's copy of old samples, or its removal
        return []
    return [Motion(resident, wearable, *parse_wearable(message.payload))]
