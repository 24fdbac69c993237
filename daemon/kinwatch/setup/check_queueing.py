"""Whether the broker keeps a press that kinwatch cannot take at once. Most hubs send presses at QoS 0."""

import secrets
from collections.abc import Iterator

from paho.mqtt.client import Client, MQTTMessage

from kinwatch.config import Config
from kinwatch.service.mqtt.client import gateway_name, make_client
from kinwatch.service.mqtt.sessions import end_session
from kinwatch.setup.verdict import Verdict, ok, warning
from kinwatch.setup.visit import BrokerError, BrokerProbe

_ECHO_S = 5.0
_REMEDY = (
    "give Mosquitto `upgrade_outgoing_qos true` and `persistence true` and restart it, "
    "or set each button's hub to publish at QoS 1"
)


def check_queueing(config: Config, visit: BrokerProbe) -> Iterator[Verdict]:
    """Plays a daemon that is down for a moment, in a session and on a topic of its own."""
    client_id = f"kinwatch-check-{secrets.token_hex(8)}"
    topic = f"kinwatch/gateway/{gateway_name(config.mqtt)}/check"
    try:
        qos = _send_while_away(config, visit, client_id, topic)
    except (BrokerError, OSError):
        qos = {}
    finally:
        end_session(config.mqtt, client_id)
    if b"last" not in qos:
        loss = "it keeps nothing while kinwatch restarts, so a press or fall then is lost"
        yield warning("broker", f"{loss}; let kinwatch's login have a persistent session")
    elif b"press" not in qos:
        yield warning("broker", f"it drops a press sent at QoS 0 while kinwatch restarts; {_REMEDY}")
    elif not qos[b"press"]:
        yield warning("broker", f"it drops a press sent at QoS 0 as the network fails; {_REMEDY}")
    else:
        yield ok("broker", "it keeps each press until kinwatch has it")


def _send_while_away(config: Config, visit: BrokerProbe, client_id: str, topic: str) -> dict[bytes, int]:
    """The QoS with which each payload came afterwards."""
    qos: dict[bytes, int] = {}

    def hear(_: Client, __: object, message: MQTTMessage) -> None:
        qos[bytes(message.payload)] = message.qos

    before = BrokerProbe(config.mqtt, make_client(config.mqtt, session=client_id))
    before.greet()
    before.subscribe([topic], qos=1)
    before.leave()
    visit.publish(topic, b"press", qos=0)
    visit.publish(topic, b"last")
    after = BrokerProbe(config.mqtt, client := make_client(config.mqtt, session=client_id))
    client.on_message = hear
    after.greet()
    after.wait(lambda: b"last" in qos, _ECHO_S)
    after.leave()
    return qos
