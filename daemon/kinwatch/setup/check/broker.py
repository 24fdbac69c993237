"""Checks the broker: the login, what it keeps for kinwatch, and through it the devices."""

import secrets
from collections.abc import Iterator

from paho.mqtt.client import Client, MQTTMessage

from kinwatch.config import Config
from kinwatch.config.secret import MissingCredentialsError
from kinwatch.errors import InputError
from kinwatch.inputs.router import Message
from kinwatch.setup.broker_probe import BrokerError, BrokerProbe, address, visiting
from kinwatch.setup.check.devices import DeviceCheck
from kinwatch.setup.check.verdict import Verdict, fault, ok, some_of, warning
from kinwatch.setup.discovery.survey import Survey
from kinwatch.system.mqtt.client import gateway_name, make_client
from kinwatch.system.mqtt.connection import end_session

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


_SEARCH_S = 3.0


def check_broker(config: Config, listen_s: float) -> Iterator[Verdict]:
    audition = DeviceCheck(config)
    try:
        with visiting(config.mqtt) as visit:
            yield (access := _check_access(config, visit))
            if access.level == "ok":
                yield from check_queueing(config, visit)
            visit.hear = audition.hear
            if refused := visit.subscribe(audition.topics):
                yield fault("broker", f"it refuses to pass on {some_of(refused)}; widen its access list")
            visit.listen(listen_s, audition.has_heard_all)
    except MissingCredentialsError as error:
        yield fault("broker", f"it cannot be tried from here: {error}")
    except (BrokerError, InputError) as error:
        yield fault("broker", f"{error}. No device was checked")
    else:
        yield from audition.verdicts(_strays(config, listen_s) if audition.silent_wearables() else [])


def check_connection(config: Config) -> Iterator[Verdict]:
    try:
        with visiting(config.mqtt):
            yield ok("broker", f"{address(config.mqtt)} takes the connection")
    except (BrokerError, InputError) as error:
        yield fault("broker", str(error))


def check_login(config: Config) -> Iterator[Verdict]:
    """With no connection. A password or certificate that cannot be read would stop the daemon's start."""
    try:
        make_client(config.mqtt)
    except MissingCredentialsError as error:
        yield warning("broker", f"its login cannot be read from here: {error}")
    except InputError as error:
        yield fault("broker", str(error))


def _check_access(config: Config, visit: BrokerProbe) -> Verdict:
    """On a topic beside the daemon's, to which nothing that acts on alarms listens."""
    probe = Message(f"kinwatch/gateway/{gateway_name(config.mqtt)}/check", secrets.token_hex(8).encode())
    heard: list[Message] = []
    visit.hear = heard.append
    is_allowed = not visit.subscribe([probe.topic]) and visit.publish(probe.topic, probe.payload)
    if is_allowed and visit.wait(lambda: probe in heard, _ECHO_S):
        return ok("broker", f"{address(config.mqtt)} lets kinwatch read and publish")
    who = repr(config.mqtt.username) if config.mqtt.username else "kinwatch"
    return fault("broker", f"it does not let {who} read and write kinwatch/#; add that to its access list")


def _strays(config: Config, listen_s: float) -> list[str]:
    """A mistyped topic is the likeliest cause of silence."""
    survey = Survey()
    try:
        with visiting(config.mqtt) as visit:
            survey.take(visit, min(listen_s, _SEARCH_S))
    except BrokerError:
        return []
    known = {wearable.topic for wearable in config.wearables}
    return sorted({found.table["topic"] for found in survey.wearables()} - known)
