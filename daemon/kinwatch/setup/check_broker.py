"""The broker, and through it the devices."""

import secrets
from collections.abc import Iterator

from kinwatch.config import Config
from kinwatch.errors import InputError
from kinwatch.inputs.router import Message
from kinwatch.secret import MissingCredentialsError
from kinwatch.service.mqtt.client import gateway_name, make_client
from kinwatch.setup.check_devices import DeviceCheck
from kinwatch.setup.check_queueing import check_queueing
from kinwatch.setup.survey import Survey
from kinwatch.setup.verdict import Verdict, fault, ok, some_of, warning
from kinwatch.setup.visit import BrokerError, BrokerProbe, address, visiting

_ECHO_S = 5.0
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
