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
from kinwatch.system.mqtt.burst_client import BurstClient
from kinwatch.system.mqtt.packets import Publication


class Topics(Protocol):
    @property
    def button_topics(self) -> Collection[str]: ...

    @property
    def command_topics(self) -> Collection[str]: ...

    @property
    def sample_topics(self) -> Collection[str]: ...


class Reception:
    """One for each connection, which calls the one method that suits it."""

    def __init__(self, inbox: Inbox, topics: Topics) -> None:
        self._inbox = inbox
        self._topics = topics
        self._limit = RateLimit()

    def hear_samples(self, client: Client, burst: list[Publication], *, was_queued: bool) -> None:
        _leave_others(client, burst, self._topics.sample_topics)
        letters = [
            Letter(_message(each), _receipt(client, each) if each.qos else None, was_queued)
            for each in self._admit(client, burst)
        ]
        self._inbox.put(letters, Lane.SAMPLES)

    def hear_home(self, client: Client, burst: list[Publication]) -> None:
        commands = self._topics.command_topics
        for is_command, run in groupby(self._admit(client, burst), lambda each: each.topic in commands):
            self._inbox.put(
                [Letter(_message(each)) for each in run], Lane.URGENT if is_command else Lane.HOME
            )

    def hear_buttons(self, client: Client, burst: list[Publication], *, was_queued: bool) -> None:
        buttons, commands, letters = self._topics.button_topics, self._topics.command_topics, []
        _leave_others(client, burst, buttons, commands)
        for each in self._admit(client, burst):
            if each.topic in commands and not was_queued:
                client.ack(each.packet_id, each.qos)  # the main connection has it too
            else:
                letters.append(Letter(_message(each), _receipt(client, each), was_queued))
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


def _leave_others(client: Client, burst: list[Publication], *wanted: Collection[str]) -> None:
    """A session remembers the topics of an earlier config."""
    for topic in {each.topic for each in burst}:
        if not any(topic in topics for topics in wanted):
            client.unsubscribe(topic)


def _receipt(client: Client, publication: Publication) -> Receipt:
    acknowledge = partial(client.ack, publication.packet_id, publication.qos)
    return Receipt(publication.packet_id, publication.is_resent, acknowledge)


def _message(publication: Publication) -> Message:
    return Message(publication.topic, publication.payload, publication.retained)
