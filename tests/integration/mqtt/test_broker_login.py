"""Passwords, TLS and client certificates, against real Mosquitto."""

import codecs
import os
import queue
import traceback

import pytest
from cryptography import x509

from kinwatch.config.file import load_config
from kinwatch.errors import InputError
from kinwatch.system.mqtt.client import make_client, make_context
from kinwatch.system.mqtt.connection import Connection, Handlers
from support.buttons import button_home, press
from support.certificates import Authority
from support.guarded_broker import password_of, write_logins
from support.mosquitto import Mosquitto, wait_until

TRUST = 'ca_file = "ca.crt"\n'
CERTIFICATE = 'cert_file = "pi.crt"\n'
IDENTITY = CERTIFICATE + 'key_file = "pi.key"\n'
LOCKED = 'cert_file = "locked.crt"\nkey_file = "locked.key"\n'


@pytest.fixture
def folder(tmp_path):
    """The config's, with certificates good and bad."""
    folder = tmp_path / "home"
    authority = Authority(folder)
    authority.issue("broker")
    authority.issue("elsewhere", host=x509.DNSName("elsewhere.invalid"))
    authority.issue("expired", days=-1)
    authority.issue("pi")
    authority.issue("locked", password=b"s3cret")
    Authority(folder, "other")
    write_logins(folder / "logins", ["kinwatch"])
    return folder


def tls_broker(folder, name="broker", settings="allow_anonymous true"):
    files = f"cafile {folder}/ca.crt\ncertfile {folder}/{name}.crt\nkeyfile {folder}/{name}.key\n"
    return Mosquitto(folder.parent / "mosquitto", files + settings)


def read(folder, keys):
    (folder / "kinwatch.toml").write_text(f"{button_home()}[mqtt]\n{keys}", encoding="utf-8")
    return load_config(folder / "kinwatch.toml").mqtt


@pytest.fixture
def attempt(folder, caplog):
    """Gives "connected", or what the log says instead."""

    def connect(broker, keys):
        clients = queue.SimpleQueue()
        handlers = Handlers(lambda *_: None, clients.put, lambda: None)
        connection = Connection(read(folder, f"port = {broker.port}\n{keys}"), ["any"], handlers)
        caplog.clear()
        connection.start()
        try:
            wait_until(lambda: not clients.empty() or caplog.text, "an outcome")
        finally:
            connection.stop()
        assert "s3cret" not in caplog.text
        return caplog.text or "connected"

    return connect


def test_the_daemon_and_the_commands_use_a_password_and_a_certificate_from_systemd(
    folder, make_daemon, monkeypatch
):
    def prepare(client):
        client.username_pw_set("kinwatch", password_of("kinwatch"))
        client.tls_set_context(make_context(read(folder, TRUST + IDENTITY)))

    (folder / "mqtt").write_text(password_of("kinwatch") + "\n", encoding="utf-8")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(folder))
    with tls_broker(folder, settings=f"require_certificate true\npassword_file {folder}/logins") as broker:
        listener = broker.listen(prepare=prepare)
        daemon = make_daemon(
            f'{button_home()}[mqtt]\nport = {broker.port}\n{TRUST}{CERTIFICATE}username = "kinwatch"\n'
            'password = { credential = "mqtt" }\nkey_file = { credential = "pi.key" }\n'
        ).start()
        press(listener)
        daemon.stop()
        erased = daemon.command("erase", "--yes")
        assert erased.returncode == 0
        listener.wait_for("kinwatch/ann/state", lambda heard: not heard.payload)
        assert "s3cret" not in daemon.log + erased.stdout + erased.stderr + str(listener.heard)


def test_a_password_is_in_the_config_or_a_file_and_a_wrong_one_is_told(folder, attempt):
    right = password_of("kinwatch")
    (folder / "password").write_text(f"{right}\r\n", encoding="utf-8-sig")
    with Mosquitto(folder.parent / "mosquitto", f"password_file {folder}/logins") as broker:
        for password in (f'"{right}"', '{ file = "password" }'):
            assert attempt(broker, f'username = "kinwatch"\npassword = {password}') == "connected"
        assert "Not authorized" in attempt(broker, 'username = "kinwatch"\npassword = "s3cret"')


@pytest.mark.parametrize(
    ("certificate", "keys", "outcome"),
    [
        ("broker", TRUST, "connected"),
        ("broker", "tls = true", "`mqtt.ca_file`"),
        ("broker", 'ca_file = "other.crt"', "`mqtt.ca_file`"),
        ("broker", 'ca_file = "other.crt"\nverify_host = false', "`mqtt.ca_file`"),
        ("elsewhere", TRUST, "`mqtt.host`"),
        ("elsewhere", TRUST + "verify_host = false", "connected"),
        ("expired", TRUST, "clock"),
    ],
)
def test_the_brokers_certificate_is_verified(folder, attempt, certificate, keys, outcome):
    with tls_broker(folder, certificate) as broker:
        assert outcome in attempt(broker, keys)


def test_without_a_ca_file_the_systems_authorities_are_trusted(folder, attempt, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.crt"))
    with tls_broker(folder) as broker:
        assert attempt(broker, "tls = true") == "connected"
        assert "not trusted" in attempt(broker, 'ca_file = "other.crt"')


def test_it_never_falls_back_to_plain_text(mosquitto, attempt):
    assert "`mqtt.port`" in attempt(mosquitto, TRUST)
    assert "New client connected" not in mosquitto.log


def test_a_client_certificate_works_however_it_was_saved(folder, attempt):
    both = (folder / "pi.key").read_text() + "subject=CN = Zoë\n" + (folder / "pi.crt").read_text()
    (folder / "both.pem").write_bytes(codecs.BOM_UTF8 + both.replace("\n", "\r\n").encode())
    with tls_broker(folder, settings="require_certificate true\nuse_identity_as_username true") as broker:
        for keys in (IDENTITY, LOCKED + 'key_password = "s3cret"', 'cert_file = "both.pem"'):
            assert attempt(broker, TRUST + keys) == "connected"
        assert "No broker" in attempt(broker, TRUST)


@pytest.mark.parametrize(
    ("keys", "is_on"), [("", False), ("port = 8883", True), ("port = 8883\ntls = false", False)]
)
def test_its_usual_port_turns_tls_on(folder, keys, is_on):
    assert read(folder, keys).uses_tls == is_on


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ('ca_file = "s3cret.crt"', "`mqtt.ca_file`: its file cannot be read"),
        ('ca_file = "."', "`mqtt.ca_file`: its file cannot be read"),
        ('ca_file = "pi.key"', "`mqtt.ca_file`: it holds no certificate"),
        (f'ca_file = "{os.devnull}"', "`mqtt.ca_file`: it holds no certificate"),
        ('ca_file = ""', "`ca_file` is empty"),
        ('cert_file = "s3cret.crt"\nkey_file = "pi.key"', "`mqtt.cert_file`: its file cannot be read"),
        ('cert_file = "pi.key"\nkey_file = "pi.crt"', "`mqtt.cert_file`: it holds no certificate"),
        (CERTIFICATE, "`mqtt.key_file`: it is not the private key"),
        (CERTIFICATE + 'key_file = "broker.key"', "`mqtt.key_file`: it is not the private key"),
        (
            CERTIFICATE + f'key_file = "-----BEGIN\\n{"s3cret" * 99}"',
            "`mqtt.key_file`: its path has a control character",
        ),
        ('username = "me"\npassword = { file = "C:\\ts3cret" }', "`mqtt.password`: its path has a control"),
        (CERTIFICATE + 'key_file = { credential = "key" }', "`mqtt.key_file` is a systemd credential"),
        (LOCKED, "`mqtt.key_password`"),
        (LOCKED + 'key_password = "not s3cret"', "`mqtt.key_password`"),
        ('key_file = "pi.key"', "needs `cert_file`"),
        (TRUST + "tls = false", "would go unused"),
        ("tls = true\nverify_host = false", "needs `ca_file`"),
        ('password = "s3cret"', "needs `username`"),
        ('username = "me"\npassword = { file = "s3cret" }', "`mqtt.password`: its file cannot be read"),
        ('host = "me:s3cret@127.0.0.1"', "`host`"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_setting_is_named_and_no_secret_is_shown(folder, monkeypatch, keys, named):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    with pytest.raises(InputError, match=named) as refusal:
        make_client(read(folder, keys))
    assert "s3cret" not in "".join(traceback.format_exception(refusal.value, limit=0))


def test_a_bad_certificate_path_stops_the_start(make_daemon, mosquitto):
    done = make_daemon(f'{button_home()}[mqtt]\nport = {mosquitto.port}\nca_file = "s3cret"\n').command("run")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "`mqtt.ca_file`" in done.stderr
    assert "s3cret" not in done.stderr
