"""The one place where a client of the broker is made, for the daemon and the verbs alike."""

import re
import socket
from collections.abc import Callable
from typing import Any

import paho.mqtt.client
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion

from kinwatch.config.broker import Mqtt
from kinwatch.secret import read_secret
from kinwatch.service.mqtt.tls import make_context


def _waking_pair() -> tuple[socket.socket, socket.socket]:
    """What paho wakes its thread through. Its own listens on a TCP port, and takes whoever comes first."""
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(False)
    return pair


paho.mqtt.client._socketpair_compat = _waking_pair


class ReportingClient(Client):
    """Tells of an exception, in a callback or in paho, that ends its thread and leaves it "connected"."""

    on_failure: Callable[[Exception], None]

    def loop_forever(self, timeout: float = 1.0, retry_first_connection: bool = False) -> MQTTErrorCode:
        try:
            return super().loop_forever(timeout, retry_first_connection)
        except Exception as error:
            self.on_failure(error)
            return MQTTErrorCode.MQTT_ERR_UNKNOWN


def gateway_name(settings: Mqtt) -> str:
    return settings.gateway or re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname())


def make_client(
    settings: Mqtt,
    protocol: MQTTProtocolVersion = MQTTProtocolVersion.MQTTv311,
    session: str | None = None,
    kind: type[Client] = Client,
    *,
    is_clean: bool = False,
) -> Client:
    """Not yet connected. `session` is the client id of a persistent session, which `is_clean` ends.

    Raises `InputError` for a secret or file that cannot be used. The daemon calls this once as it starts,
    so that such a fault stops it there, and then for each attempt to connect.
    """
    is_v5 = protocol == MQTTProtocolVersion.MQTTv5
    client = kind(
        CallbackAPIVersion.VERSION2,
        client_id=session or "",
        clean_session=None if is_v5 else is_clean or session is None,
        protocol=protocol,
        reconnect_on_failure=False,
    )
    client.on_socket_open = _send_at_once
    if settings.username:
        password = None if settings.password is None else read_secret("mqtt.password", settings.password)
        client.username_pw_set(settings.username, password)
    if settings.uses_tls:
        client.tls_set_context(make_context(settings))
    return client


def _send_at_once(_: Client, __: Any, link: Any) -> None:
    """Or an alarm may wait 40 ms for TCP to confirm the packet before it."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
