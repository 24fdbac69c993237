"""Discovery, panels and calls on the broker, and the hub's presses back from it."""

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.json import encode

from kinwatch.config import Config, Resident
from kinwatch.domain.readings import ModeCommand, Reading
from kinwatch.domain.topics import hub_call_topic, hub_command_topic, hub_topic
from kinwatch.errors import PayloadError
from kinwatch.inputs.router import Message
from kinwatch.outputs.home_assistant.calls import Calls
from kinwatch.outputs.home_assistant.discovery import ENTITIES, EXPIRY_S, announcement, entities_of
from kinwatch.outputs.home_assistant.panel import Panel
from kinwatch.outputs.mqtt_output import Broker, MqttOutput

_RENEW_S = EXPIRY_S / 5


@dataclass
class _Device:
    resident: Resident
    panel: Panel
    payload: bytes = b""  # the panel's; empty until the device is announced
    renewed_s: float = 0.0


class Discovery(MqttOutput):
    def __init__(self, config: Config, gateway: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = config.home_assistant
        self._gateway = gateway
        self._clock = clock
        self._has_been_away = False
        self._devices = {each.id: _Device(each, Panel(each.id)) for each in config.residents}
        self._by_command_topic = {hub_command_topic(key): device for key, device in self._devices.items()}
        self.topics = {self._settings.birth_topic, *self._by_command_topic}

    def connected(self, broker: Broker) -> None:
        self._has_been_away = True

    def heard(self, message: Message, broker: Broker) -> Iterable[Reading]:
        if device := self._by_command_topic.get(message.topic):
            return [self._command(device, message)] if message.payload else []
        if message.payload == b"online" and not message.retained:  # a retained one is no news
            broker.resend_retained()
            self._has_been_away = True
        return []

    def call(self, calls: Calls, broker: Broker) -> None:
        if self._has_been_away:
            calls.may_be_missed, self._has_been_away = True, False
        for call in calls.take():
            broker.publish(hub_call_topic(call["resident"]), encode(call))

    def state(self, resident: str, message: dict[str, Any], broker: Broker) -> None:
        device = self._devices[resident]
        if not device.payload:
            device.renewed_s = self._clock()
            for entity in entities_of(device.resident):
                topic = entity.topic(self._settings.prefix, resident)
                broker.retain(topic, encode(announcement(entity, device.resident, self._gateway)))
        device.payload = encode(device.panel.show(message, self._clock()))
        broker.retain(hub_topic(resident), device.payload)

    def tick(self, resident: str, broker: Broker) -> None:
        device, now_s = self._devices[resident], self._clock()
        if now_s - device.renewed_s >= _RENEW_S:
            device.renewed_s = now_s
            broker.publish(hub_topic(resident), device.payload)

    def _command(self, device: _Device, message: Message) -> Reading:
        if message.retained:
            raise PayloadError("it is retained, so it may be old; send it without retain")
        match message.payload.decode(errors="replace"):
            case "acknowledge" | "resolve" as button:
                return device.panel.press(button, self._clock())
            case "home" | "visitor" | "away" as mode:
                return ModeCommand(device.resident.id, mode)
        raise PayloadError("it is none of acknowledge, resolve, home, visitor and away")


class StaleEntityRemover(MqttOutput):
    """Removes what an earlier config announced and this one does not."""

    def __init__(self, config: Config) -> None:
        self._prefix = prefix = config.home_assistant.prefix
        unwanted: set[str] = set()
        for resident in config.residents:
            if config.home_assistant.discovery:
                hidden = (each for each in ENTITIES if each not in entities_of(resident))
                unwanted.update(each.topic(prefix, resident.id) for each in hidden)
            else:
                unwanted.update(self.retained_topics(resident.id))
        self.topics: Collection[str] = unwanted

    def heard(self, message: Message, broker: Broker) -> Iterable[Reading]:
        if message.payload:
            broker.retain(message.topic, b"")
        return []

    def retained_topics(self, resident: str) -> Iterable[str]:
        return [hub_topic(resident), *(entity.topic(self._prefix, resident) for entity in ENTITIES)]
