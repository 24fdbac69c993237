"""Removes what the broker keeps of kinwatch's."""

import queue
from collections.abc import Sequence
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from kinwatch.config import Config
from kinwatch.outputs.mqtt_output import build_mqtt_outputs
from kinwatch.service.mqtt.broker import Connection, Handlers
from kinwatch.service.mqtt.client import gateway_name, make_client
from kinwatch.service.mqtt.sessions import Tags, buttons_id, end_session, samples_id
from kinwatch.service.verbs.site import fail
from kinwatch.topics import bridge_status_topic, pulse_topic, resident_filter, state_topic, status_topic

_PATIENCE_S = 5.0
_LULL_S = 0.5  # MQTT does not say when the last retained message has come
_AGAIN = "so its retained topics remain; mend that, and erase again"


def clear_retained(config: Config, residents: Sequence[str], tags: Tags, *, everything: bool) -> int:
    """Returns how many there were. With `everything`, the gateway's status and sessions go too."""
    gateway = gateway_name(config.mqtt)
    outputs = build_mqtt_outputs(config, gateway)
    known = {topic for output in outputs for each in residents for topic in output.retained_topics(each)}
    known |= {
        *map(state_topic, residents),
        *([status_topic(gateway), pulse_topic(gateway)] if everything else []),
    }
    clients: queue.SimpleQueue[Client] = queue.SimpleQueue()
    found: queue.SimpleQueue[str] = queue.SimpleQueue()
    answers: queue.SimpleQueue[ReasonCode] = queue.SimpleQueue()

    def hear(_: Client, message: MQTTMessage) -> None:
        if message.retain:
            found.put(message.topic)

    make_client(config.mqtt)  # for its error, if a secret cannot be read
    handlers = Handlers(hear, clients.put, lambda: None, lambda _, __, reason: answers.put(reason))
    filters = {*map(resident_filter, residents), *known, *_bridge_statuses(config, residents, everything)}
    connection = Connection(config.mqtt, sorted(filters), handlers)
    connection.start()
    try:
        client = clients.get(timeout=_PATIENCE_S)
        retained = _until_lull(found)
        for topic in known | retained:  # the known ones even unseen: an access list may hide them
            client.publish(topic, b"", qos=1, retain=True)
        if any(answers.get(timeout=_PATIENCE_S).is_failure for _ in known | retained):
            fail(f"the broker's access list refuses a removal, {_AGAIN}")
    except queue.Empty:
        fail(f"the broker at {config.mqtt.host}:{config.mqtt.port} does not answer, {_AGAIN}")
    finally:
        connection.stop()
    if everything:  # or the broker would go on keeping presses and samples
        end_session(config.mqtt, samples_id(config.mqtt, tags.secret))
        for tag in filter(None, tags):
            end_session(config.mqtt, buttons_id(config.mqtt, tag))
    return len(retained)


def _bridge_statuses(config: Config, residents: Sequence[str], everything: bool) -> set[str]:
    """Of this config's bridge, or of one elsewhere, whose topics are under wearables/."""
    bridged = {device.topic for device in config.bridge.devices}
    worn = {
        wearable.topic for each in config.residents if each.id in residents for wearable in each.wearables
    }
    topics = {topic for topic in worn if topic in bridged or topic.startswith("wearables/")}
    return set(map(bridge_status_topic, topics | bridged if everything else topics))


def _until_lull(found: queue.SimpleQueue[str]) -> set[str]:
    topics = set()
    with suppress(queue.Empty):
        while True:
            topics.add(found.get(timeout=_LULL_S))
    return topics
