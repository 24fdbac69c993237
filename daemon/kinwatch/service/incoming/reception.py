"""What the network's threads do with the messages that they read: thin out floods, and fill the inbox."""

import time
from collections.abc import Collection
from functools import partial
from itertools import groupby
from typing import Protocol, cast

from paho.mqtt.client import Client

from kinwatch.inputs.router import Message
from kinwatch.service.incoming.inbox import Inbox, Lane, Letter, Receipt
from kinwatch.service.incoming.rate_limit import RateLimit
from kinwatch.service.mqtt.burst_client import BurstClient
from kinwatch.service.mqtt.packets import Publication


class Topics(Protocol):
    @property
    def button_topics(self) -> Collection[str]: ...

    @property
    def command_topics(self) -> Collection[str]: ...


class Reception:
    """One for each connection, which calls the one method that suits it."""

    def __init__(self, inbox: Inbox, topics: Topics) -> None:
        self._inbox = inbox
        self._topics = topics
        self._limit = RateLimit()

    def hear_samples(self, client: Client, burst: list[Publication]) -> None:
        self._inbox.put([Letter(_message(each)) for each in self._admit(client, burst)], Lane.SAMPLES)

    def hear_home(self, client: Client, burst: list[Publication]) -> None:
        commands = self._topics.command_topics
        for is_command, run in groupby(self._admit(client, burst), lambda each: each.topic in commands):
            self._inbox.put(
                [Letter(_message(each)) for each in run], Lane.URGENT if is_command else Lane.HOME
            )

    def hear_buttons(self, client: Client, burst: list[Publication], *, was_queued: bool) -> None:
        buttons, commands, letters = self._topics.button_topics, self._topics.command_topics, []
        for topic in {each.topic for each in burst}:
            if topic not in buttons and topic not in commands:
                client.unsubscribe(topic)  # the session remembers it from an earlier config
        for each in self._admit(client, burst):
            acknowledge = partial(client.ack, each.packet_id, each.qos)
            if each.topic in commands and not was_queued:
                acknowledge()  # the main connection has it too
            else:
                letters.append(
                    Letter(_message(each), Receipt(each.packet_id, each.is_resent, acknowledge), was_queued)
                )
        self._inbox.put(letters, Lane.URGENT)

    def _admit(self, client: Client, burst: list[Publication]) -> list[Publication]:
        passed, refused = self._limit.sift(burst, time.monotonic())
        cast(BurstClient, client).is_flooded = bool(refused)
        if refused:
            self._inbox.note_floods({each.topic for each in refused})
        for each in refused:
            if each.qos:
                client.ack(each.packet_id, each.qos)
        return passed


def _message(publication: Publication) -> Message:
    return Message(publication.topic, publication.payload, publication.retained)
