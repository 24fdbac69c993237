"""Makes every client of the broker, with its login and TLS. No error shows a path: it might be a key."""

import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from kinwatch.config.broker import Mqtt
from kinwatch.config.secret import SecretFile, locate, read_secret
from kinwatch.errors import InputError

_WRONG_NAME = (62, 64)  # OpenSSL's codes for a certificate of another host name, or address
_OUT_OF_DATE = (9, 10)  # not yet valid, or expired


class _ExplainingSocket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError as error:
            self.close()
            raise ConnectionError(_explain(error)) from error


def make_context(settings: Mqtt) -> ssl.SSLContext:
    """Raises `InputError` for a file that cannot be used."""
    # Not `create_default_context`, which from Python 3.13 refuses most home-made authorities.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.sslsocket_class = _ExplainingSocket
    context.check_hostname = settings.verify_host
    if settings.ca_file:
        _load_certificates(context, "mqtt.ca_file", settings.ca_file)
    else:
        context.load_default_certs()
    if settings.cert_file:
        _load_identity(context, settings.cert_file, settings)
    return context


def _load_certificates(context: ssl.SSLContext, key: str, file: SecretFile) -> None:
    with _blaming(key, "it holds no certificate in PEM form; give a file with -----BEGIN CERTIFICATE-----"):
        context.load_verify_locations(cadata=_pem(key, file))


def _pem(key: str, file: SecretFile) -> str:
    """Read here, since OpenSSL does not say why it cannot open a file. Text around the blocks may be any."""
    with locate(key, file).open(encoding="ascii", errors="ignore") as text:
        return text.read(10_000_000)


def _load_identity(context: ssl.SSLContext, certificate: SecretFile, settings: Mqtt) -> None:
    # On its own first, since OpenSSL does not say which of the two files is at fault.
    _load_certificates(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "mqtt.cert_file", certificate)

    def password() -> str:
        """Without this, OpenSSL would wait for one at the terminal."""
        if settings.key_password is None:
            raise InputError("`mqtt.key_file` is encrypted; give its password as `mqtt.key_password`")
        return read_secret("mqtt.key_password", settings.key_password)

    fault = "it is not the private key of `mqtt.cert_file` in PEM form; give that"
    if settings.key_password:
        fault += ", and check `mqtt.key_password`"
    with _blaming("mqtt.key_file", fault):
        key_path = locate("mqtt.key_file", settings.key_file or certificate)
        context.load_cert_chain(locate("mqtt.cert_file", certificate), key_path, password)


@contextmanager
def _blaming(key: str, fault: str) -> Iterator[None]:
    try:
        yield
    except (ssl.SSLError, ValueError):
        raise InputError(f"`{key}`: {fault}") from None
    except OSError as error:
        raise InputError(
            f"`{key}`: its file cannot be read ({error.strerror}); check the name and its permissions"
        ) from None


def _explain(error: OSError) -> str:
    if not isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"TLS failed ({getattr(error, 'reason', None) or error}); check that `mqtt.port` is the broker's "
            "port for TLS, usually 8883, and whether it asks for a `mqtt.cert_file`"
        )
    if error.verify_code in _WRONG_NAME:
        remedy = "set `mqtt.host` to a name that is in it"
    elif error.verify_code in _OUT_OF_DATE:
        remedy = "check this machine's clock, or renew it"
    else:
        remedy = "set `mqtt.ca_file` to the authority that signed it"
    return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); {remedy}"


def gateway_name(settings: Mqtt) -> str:
    return settings.gateway or re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname())


def make_client(
    settings: Mqtt,
    protocol: MQTTProtocolVersion = MQTTProtocolVersion.MQTTv311,
    session: str | None = None,
    *,
    is_clean: bool = False,
) -> Client:
    """Not yet connected. `session` is the client id of a persistent session, which `is_clean` ends.

    Raises `InputError` for a secret or file that cannot be used. The daemon calls this once as it starts,
    so that such a fault stops it there, and then for each attempt to connect.
    """
    is_v5 = protocol == MQTTProtocolVersion.MQTTv5
    client = Client(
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
