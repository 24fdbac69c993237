"""The whole bridge in this process, between stand-ins for Bluetooth and a real Mosquitto."""

import asyncio
import socket
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest

from kinwatch.config.file import load_config
from kinwatch.errors import InputError
from kinwatch_bridge.relay import Relay
from kinwatch_bridge.service import BridgeService
from kinwatch_bridge.settings import load_settings, usable_settings
from support.bluetooth import Polar, Uart
from support.virtual_time import now_s, run, until, until_really


def table(driver, address, name="ann"):
    return f'[[bridge.devices]]\ndriver = "{driver}"\nble = "{address}"\ntopic = "wearables/{name}"\n'


@pytest.fixture
def config(tmp_path):
    return tmp_path / "kinwatch.toml"


@pytest.fixture
def configure(config, mosquitto):
    return lambda *tables: config.write_text(f"[mqtt]\nport = {mosquitto.port}\n" + "".join(tables))


@pytest.fixture
def told(tmp_path_factory, monkeypatch):
    """What systemd has been told so far."""
    path, lines = tmp_path_factory.mktemp("n") / "notify", []
    monkeypatch.setenv("NOTIFY_SOCKET", str(path))
    monkeypatch.setenv("WATCHDOG_USEC", "30000000")
    # Only the notifier reads the virtual time: the threads that talk to the broker are outside the loop.
    monkeypatch.setattr("kinwatch.system.systemd.clock", SimpleNamespace(monotonic_s=now_s))

    def so_far():
        with suppress(BlockingIOError):
            while True:
                lines.extend(systemd.recv(4096, socket.MSG_DONTWAIT).decode().splitlines())
        return lines

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(path))
        yield so_far


@asynccontextmanager
async def serving(config):
    service = BridgeService(config)
    task = asyncio.create_task(service.run())
    try:
        yield service
    finally:
        service.stop()
        await task


def test_a_link_that_goes_silent_is_published_as_offline_and_tried_again(
    fake_radio, mosquitto, config, configure, told
):
    polar, listener = fake_radio.add(Polar), mosquitto.listen("wearables/#")
    configure(table("polar", polar.address))

    def status_is(payload):
        return told() and [heard.payload for heard in listener.on("wearables/ann/status")][-1:] == [payload]

    async def scene():
        async with serving(config):
            await until_really(lambda: status_is(b"online") and listener.on("wearables/ann"))
            polar.in_range = False
            assert await until(lambda: "no sample has come for 10 s" in "".join(told())) < 16
            await until_really(lambda: status_is(b"offline"))
            polar.in_range, since = True, len(listener.heard)
            await until_really(lambda: status_is(b"online") and listener.on("wearables/ann", since))

    run(scene())
    assert polar.connections == 2
    assert listener.on("wearables/ann")[-1].json["battery"] == 81
    assert "STOPPING=1" in told()
    assert mosquitto.listen("wearables/#").wait_for("wearables/ann/status").payload == b"offline"


def test_it_is_ready_and_alive_with_no_device_and_no_broker(fake_radio, mosquitto, config, configure, told):
    configure(table("polar", "C0:FF:EE:00:00:99"))
    mosquitto.stop()

    async def scene():
        async with serving(config):
            assert await until(lambda: "READY=1" in told()) < 1
            await until(lambda: told().count("WATCHDOG=1") > 30, within_s=240)

    run(scene())
    assert "STATUS=0 of 1 devices sending; no broker; C0:FF:EE:00:00:99: it is not heard" in "".join(told())


def test_the_watchdog_goes_hungry_when_a_device_hangs_the_bridge(
    fake_radio, config, configure, told, monkeypatch
):
    monkeypatch.setattr(Relay, "_attempt", lambda _: asyncio.sleep(1e6))
    configure(table("polar", "C0:FF:EE:00:00:99"))

    async def feeds_in(duration_s):
        before = told().count("WATCHDOG=1")
        for _ in range(duration_s):
            await asyncio.sleep(1)
            told()
        return told().count("WATCHDOG=1") - before

    async def scene():
        async with serving(config):
            assert await feeds_in(125) > 0
            assert await feeds_in(30) == 0

    run(scene())


def test_a_reload_interrupts_no_device_and_survives_a_bad_config(fake_radio, config, configure, told, caplog):
    polar, watch = fake_radio.add(Polar), fake_radio.add(Uart)
    configure(table("polar", polar.address))

    async def scene():
        async with serving(config) as service:
            await until_really(lambda: "STATUS=1 of 1 devices sending" in told())
            configure("[[bridge")
            service.reload()
            await until(lambda: told().count("READY=1") == 2)
            configure(table("polar", polar.address), table("lines", watch.address, "bob"))
            service.reload()
            await until_really(lambda: "STATUS=2 of 2 devices sending" in told())

    run(scene())
    assert "The old config stays in force" in caplog.text
    assert polar.connections == 1


ADDRESS = "C0:FF:EE:00:00:01"


@pytest.mark.parametrize("mishap", [lambda file: file.write_text("[[bridge"), lambda file: file.unlink()])
def test_it_starts_on_the_last_config_that_ran(
    fake_radio, config, configure, told, caplog, monkeypatch, mishap
):
    monkeypatch.setenv("STATE_DIRECTORY", str(config.parent))
    configure(table("polar", fake_radio.add(Polar).address))
    load_settings(config)
    mishap(config)

    async def scene():
        async with serving(config):
            await until_really(lambda: "STATUS=1 of 1 devices sending" in told())

    run(scene())
    assert "The last config that ran is in force" in caplog.text


def test_its_copy_of_the_config_has_no_secret_and_no_resident(config, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(config.parent))
    resident = '[[residents]]\nid = "bea"\nwearables = [{name = "watch", topic = "wearables/ann"}]\n'
    config.write_text(f'[mqtt]\nusername = "u"\npassword = "hunter2"\n{resident}{table("polar", ADDRESS)}')
    settings = load_settings(config)
    config.write_text(config.read_text() + "[[bridge")
    assert usable_settings(config)[0] == settings
    kept = (config.parent / "last-config.json").read_text()
    assert ("hunter2" in kept, '"bea"' in kept) == (False, False)


def test_only_the_bridge_does_without_residents(config):
    config.write_text(table("polar", ADDRESS))
    assert [device.address for device in load_settings(config).devices] == [ADDRESS]
    with pytest.raises(InputError, match="nobody to watch"):
        load_config(config)


def test_a_topic_that_nobody_watches_is_warned_of(config, caplog):
    wearable = '{name = "pendant", topic = "wearables/anne", position = "waist"}'
    config.write_text(f'[[residents]]\nid = "ann"\nwearables = [{wearable}]\n' + table("polar", ADDRESS))
    load_settings(config)
    assert "Nobody in this config is watched on wearables/ann;" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`kinwatch bridge --scan` drafts them"),
        (table("polar", "Polar H10"), "must be an address such as"),
        (table("fitbit", ADDRESS), "unknown value 'fitbit'"),
        (table("polar", ADDRESS).replace("ble", "serial", 1), "speaks only Bluetooth"),
        (table("lines", ADDRESS) + 'serial = "/dev/ttyUSB0"', "either `serial` or `ble`"),
        (table("lines", ADDRESS) + "baud = 9600", "`baud` is for `serial`"),
        (table("polar", ADDRESS) + 'unit = "mg"', "the others know theirs"),
        (table("polar", ADDRESS) + table("polar", ADDRESS.lower(), "bob"), "2 devices are at"),
    ],
)
def test_a_wrong_config_gets_the_remedy(config, text, message):
    config.write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(config)
