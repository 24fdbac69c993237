"""The one place where a client of the broker is made, for the daemon and the verbs alike."""

import re
import socket
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from kinwatch.config.broker import Mqtt
from kinwatch.errors import InputError


def gateway_name(settings: Mqtt) -> str:
    return settings.gateway or re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname())


def make_client(
    settings: Mqtt,
    protocol: MQTTProtocolVersion = MQTTProtocolVersion.MQTTv311,
    session: str | None = None,
) -> Client:
    """Not yet connected. `session` is the client id of a persistent session.

    Raises `InputError` for a secret or file that cannot be used. The daemon calls this once as it starts,
    so that such a fault stops it there, and then for each attempt to connect.
    """
    is_v5 = protocol == MQTTProtocolVersion.MQTTv5
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id=session or "",
        clean_session=None if is_v5 else session is None,
        protocol=protocol,
        reconnect_on_failure=False,
    )
    client.on_socket_open = _send_at_once
    if settings.username:
        client.username_pw_set(settings.username, _read_password(settings.password_file))
    return client


def _send_at_once(_: Client, __: Any, link: Any) -> None:
    """Or an alarm may wait 40 ms for TCP to confirm the packet before it."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _read_password(file: str | None) -> str | None:
    try:
        return file and Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file}: it cannot be read as text; correct `mqtt.password_file`") from error
