"""Certificates are verified, and a home-made authority can be trusted on every Python."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kinwatch.outputs.destination import DeliveryError
from support.mosquitto import wait_until
from support.outputs import Web, an_alarm, message_of

TABLES = [
    '[[notify]]\nurl = "jsons://{}/"\n',
    '[[notify]]\nurl = "ntfys://{}/ann"\n',
    '[[webhook]]\nurl = "https://{}/"\nsecret = "whsec_' + "A" * 32 + '"\n',
]
PEM = serialization.Encoding.PEM


@pytest.fixture(autouse=True)
def _as_strict_as_python_3_13(monkeypatch):
    create = ssl.SSLContext.__new__

    def create_strict(*arguments):
        context = create(*arguments)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl.SSLContext, "__new__", create_strict)


def serve(folder, address="127.0.0.1", days_left=1):
    """Under `ca.pem`, which like most that are made at home names no key usage and no key identifier."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    ca, server = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("home", "server"))
    now = datetime.now(UTC)

    def sign(name, its_key, extension, days):
        period = now - timedelta(9), now + timedelta(days)
        builder = x509.CertificateBuilder(
            ca, name, its_key.public_key(), x509.random_serial_number(), *period
        )
        return (
            builder.add_extension(extension, critical=False).sign(ca_key, hashes.SHA256()).public_bytes(PEM)
        )

    (folder / "ca.pem").write_bytes(sign(ca, ca_key, x509.BasicConstraints(ca=True, path_length=None), 1))
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.pem").write_bytes(sign(server, key, names, days_left) + private)
    return Web(folder / "server.pem")


@pytest.mark.parametrize("table", TABLES)
def test_a_certificate_must_be_one_that_is_trusted(host, tmp_path, monkeypatch, table):
    with serve(tmp_path) as web:
        destination = host.build(table.format(web.address))
        with pytest.raises(DeliveryError, match="certificate"):
            destination.send(message_of(an_alarm()))
        assert web.calls == []
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        destination.send(message_of(an_alarm()))
        assert len(web.calls) == 1


def test_the_heartbeat_and_the_buttons_trust_it_too(host, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with serve(tmp_path) as web:
        tables = TABLES[1].format(web.address) + f'[heartbeat]\nurl = "https://{web.address}/"\n'
        host.build(tables).send(message_of(an_alarm()))
        host.start_tasks()
        wait_until(lambda: len({call.path for call in web.calls if call.method == "GET"}) == 2, "both")


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("flaw", [{"address": "127.0.0.2"}, {"days_left": -1}])
def test_name_and_dates_are_still_checked(host, tmp_path, monkeypatch, table, flaw):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with serve(tmp_path, **flaw) as web, pytest.raises(DeliveryError, match="certificate"):
        host.build(table.format(web.address)).send(message_of(an_alarm()))


@pytest.mark.parametrize("table", TABLES)
def test_a_port_with_no_tls_is_not_blamed_on_a_certificate(host, web, table):
    with pytest.raises(DeliveryError, match="scheme and port"):
        host.build(table.format(web.address)).send(message_of(an_alarm()))
