"""Checks the broker: the login, what it keeps for kinwatch, and through it the devices."""

import secrets
from collections.abc import Iterator

from kinwatch.config import Config
from kinwatch.config.secret import MissingCredentialsError
from kinwatch.errors import InputError
from kinwatch.inputs.router import Message
from kinwatch.setup.broker_probe import BrokerError, BrokerProbe, address, probing
from kinwatch.setup.check.devices import DeviceCheck
from kinwatch.setup.check.verdict import Verdict, fault, ok, some_of, warning
from kinwatch.setup.discovery.survey import Survey
from kinwatch.system.mqtt.client import gateway_name, make_client
from kinwatch.system.mqtt.connection import end_session

_ECHO_S = 5.0
_SEARCH_S = 3.0
_REMEDY = (
    "give Mosquitto `upgrade_outgoing_qos true` and `persistence true` and restart it, "
    "or set each button's hub to publish at QoS 1"
)


def check_queueing(config: Config, probe: BrokerProbe) -> Iterator[Verdict]:
    """Tries whether the broker keeps a press for a client that is away, as the daemon is in a restart."""
    client_id = f"kinwatch-check-{secrets.token_hex(8)}"
    try:
        qos = _send_while_away(config, probe, client_id)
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


def _send_while_away(config: Config, probe: BrokerProbe, client_id: str) -> dict[bytes, int]:
    """Returns the QoS of each payload that the client received when it came back."""
    topic = _own_topic(config)
    qos: dict[bytes, int] = {}
    before = BrokerProbe(config.mqtt, make_client(config.mqtt, session=client_id))
    before.connect()
    before.subscribe([topic], qos=1)
    before.client.disconnect()
    probe.publish(topic, b"press", qos=0)
    probe.publish(topic, b"last")
    after = BrokerProbe(config.mqtt, make_client(config.mqtt, session=client_id))
    after.client.on_message = lambda _, __, message: qos.update({bytes(message.payload): message.qos})
    after.connect()
    after.wait(lambda: b"last" in qos, _ECHO_S)
    after.client.disconnect()
    return qos


def check_broker(config: Config, listen_s: float) -> Iterator[Verdict]:
    devices = DeviceCheck(config)
    try:
        with probing(config.mqtt) as probe:
            yield (access := _check_access(config, probe))
            if access.level == "ok":
                yield from check_queueing(config, probe)
            probe.hear = devices.hear
            if refused := probe.subscribe(devices.topics):
                yield fault("broker", f"it refuses to pass on {some_of(refused)}; widen its access list")
            probe.listen(listen_s, devices.has_heard_all)
    except MissingCredentialsError as error:
        yield fault("broker", f"it cannot be tried from here: {error}")
    except (BrokerError, InputError) as error:
        yield fault("broker", f"{error}. No device was checked")
    else:
        yield from devices.verdicts(
            _unknown_wearable_topics(config, listen_s) if devices.silent_wearables() else []
        )


def check_connection(config: Config) -> Iterator[Verdict]:
    try:
        with probing(config.mqtt):
            yield ok("broker", f"{address(config.mqtt)} takes the connection")
    except (BrokerError, InputError) as error:
        yield fault("broker", str(error))


def check_login(config: Config) -> Iterator[Verdict]:
    """This makes no connection. A password or certificate that cannot be read stops the daemon."""
    try:
        make_client(config.mqtt)
    except MissingCredentialsError as error:
        yield warning("broker", f"its login cannot be read from here: {error}")
    except InputError as error:
        yield fault("broker", str(error))


def _own_topic(config: Config) -> str:
    """It lies beside the daemon's topics, but nothing that acts on alarms listens to it."""
    return f"kinwatch/gateway/{gateway_name(config.mqtt)}/check"


def _check_access(config: Config, probe: BrokerProbe) -> Verdict:
    sent = Message(_own_topic(config), secrets.token_hex(8).encode())
    heard: list[Message] = []
    probe.hear = heard.append
    is_allowed = not probe.subscribe([sent.topic]) and probe.publish(sent.topic, sent.payload)
    if is_allowed and probe.wait(lambda: sent in heard, _ECHO_S):
        return ok("broker", f"{address(config.mqtt)} lets kinwatch read and publish")
    who = repr(config.mqtt.username) if config.mqtt.username else "kinwatch"
    return fault("broker", f"it does not let {who} read and write kinwatch/#; add that to its access list")


def _unknown_wearable_topics(config: Config, listen_s: float) -> list[str]:
    """A mistyped topic is the likeliest cause of silence."""
    survey = Survey()
    try:
        with probing(config.mqtt) as probe:
            survey.take(probe, min(listen_s, _SEARCH_S))
    except BrokerError:
        return []
    known = {wearable.topic for wearable in config.wearables}
    return sorted({found.table["topic"] for found in survey.wearables()} - known)
