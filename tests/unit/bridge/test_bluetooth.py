import asyncio
import inspect

import numpy as np
import pytest
from bleak import BleakClient
from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError
from bleak.exc import BleakBluetoothNotAvailableReason as Reason

from support.bluetooth import Client, Polar, Uart, WitMotion
from support.virtual_time import run, until

QUERY, STOP, SAVE = b"\x01\x02", b"\x03\x02", bytes.fromhex("FF AA 00 00 00")


@pytest.mark.parametrize("name", ["start_notify", "write_gatt_char", "read_gatt_char"])
def test_the_stand_in_has_bleaks_interface(name):
    ours, theirs = (list(inspect.signature(getattr(each, name)).parameters) for each in (Client, BleakClient))
    assert ours == theirs[: len(ours)]


def test_three_kinds_share_the_adapter_and_lose_no_sample(fake_radio, start_relay, caplog):
    async def scene():
        kinds = {"polar": Polar, "witmotion": WitMotion, "lines": Uart}
        relays = [
            start_relay(driver=name, ble=fake_radio.add(kind).address.lower()) for name, kind in kinds.items()
        ]
        await asyncio.sleep(40)
        return relays

    for relay, rate_hz, battery in zip(run(scene()), (52, 50, 50), (81, 60, None), strict=True):
        assert set(np.diff(np.round(1000 * relay.accel_g[:, 0])) % 200) == {1}
        assert len(relay.times_s) > 33 * rate_hz
        assert np.diff(relay.times_s[-1000:]) == pytest.approx(1 / rate_hz, rel=0.05)
        assert relay.battery == battery
    assert "WARNING" not in caplog.text


def test_a_verity_sense_that_finds_no_pulse_stays_on(fake_radio, start_relay):
    polar = fake_radio.add(Polar)

    async def scene():
        relay = start_relay(driver="polar", ble=polar.address)
        await asyncio.sleep(660)
        return relay

    assert np.ptp(run(scene()).times_s) > 640


@pytest.mark.parametrize(("status", "is_told"), [(2, False), (3, False), (12, True)])
def test_a_polar_that_refuses_sdk_mode_is_still_heard(fake_radio, start_relay, caplog, status, is_told):
    polar = fake_radio.add(Polar)
    polar.sdk_refusal = status

    async def scene():
        relay = start_relay(driver="polar", ble=polar.address)
        await until(lambda: relay.messages)

    run(scene())
    assert ("refuses SDK mode" in caplog.text) == is_told


@pytest.mark.parametrize(
    ("refusal", "commands"),
    [
        (None, [Polar.SDK_MODE, STOP, Polar.SDK_MODE, QUERY, Polar.SDK_START]),
        (3, [Polar.SDK_MODE, QUERY, Polar.START, STOP, Polar.START]),
    ],
)
def test_a_stream_that_is_already_running_is_stopped_and_started_again(
    fake_radio, start_relay, refusal, commands
):
    """As a bridge that was killed leaves it: BlueZ still holds the connection, so it cannot be heard."""
    polar = fake_radio.add(Polar)
    polar.is_running = polar.is_connected = True
    polar.sdk_refusal = refusal

    async def scene():
        relay = start_relay(driver="polar", ble=polar.address)
        await until(lambda: relay.messages)
        assert polar.commands == commands
        await relay.end()

    run(scene())
    assert polar.connections == 1
    assert not polar.is_running  # or an H10 would stay on until it is flat
    assert not polar.is_connected


def test_a_night_on_the_charger_is_logged_once_and_ends_by_itself(fake_radio, start_relay, caplog):
    polar = fake_radio.add(Polar)

    async def scene():
        relay = start_relay(driver="polar", ble=polar.address)
        await until(lambda: relay.is_streaming)
        polar.is_running, polar.is_charging = False, True
        polar.notify(Polar.CONTROL, b"\x01\x02")
        assert await until(lambda: not relay.is_streaming) < 1
        await asyncio.sleep(600)
        polar.is_charging = False
        assert await until(lambda: relay.is_streaming) < 15

    run(scene())
    assert caplog.text.count("it is in its charger, and sends nothing there; take it out") == 1


def test_a_disconnection_costs_nothing_that_had_come_and_wears_no_flash(fake_radio, start_relay):
    sensor = fake_radio.add(WitMotion)

    async def scene():
        relay = start_relay(driver="witmotion", ble=sensor.address)
        await until(lambda: relay.is_streaming)
        await asyncio.sleep(1.3)
        sensor.is_connected = False
        await until(lambda: "it has disconnected" in (relay.failure or ""))
        assert round(1000 * relay.accel_g[-1, 0]) == (sensor.sent - 1) % 200
        assert await until(lambda: relay.is_streaming) < 10
        assert np.diff(relay.times_s).min() > 0

    run(scene())
    assert (sensor.commands.count(WitMotion.UNLOCK), sensor.commands.count(SAVE)) == (2, 1)


def failure_of(start_relay, **keys):
    async def scene():
        relay = start_relay(**keys)
        await until(lambda: relay.failure)
        assert not relay.messages
        return relay.failure

    return run(scene())


def test_the_wrong_driver(fake_radio, start_relay):
    assert "correct `driver` or `ble`" in failure_of(
        start_relay, driver="polar", ble=fake_radio.add(Uart).address
    )


def test_a_device_that_is_not_there(fake_radio, start_relay):
    assert "not heard; switch it on" in failure_of(start_relay, driver="polar", ble="C0:FF:EE:00:00:99")


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (BleakBluetoothNotAvailableError("", Reason.NO_BLUETOOTH), "plug one in"),
        (BleakBluetoothNotAvailableError("", Reason.POWERED_OFF), "bluetoothctl power on"),
        (BleakBluetoothNotAvailableError("", Reason.DENIED_BY_SYSTEM), "usermod -aG bluetooth"),
        (BleakDBusError("org.freedesktop.DBus.Error.AccessDenied", []), "usermod -aG bluetooth"),
        (BleakDBusError("org.freedesktop.DBus.Error.ServiceUnknown", []), "apt install bluez"),
    ],
)
def test_an_adapter_that_cannot_be_used(fake_radio, start_relay, fault, remedy):
    fake_radio.fault = fault
    assert remedy in failure_of(start_relay, driver="polar", ble=fake_radio.add(Polar).address)


def test_real_bleak_with_no_bluetooth_service(start_relay):
    assert "apt install bluez" in failure_of(start_relay, driver="polar", ble="C0:FF:EE:00:00:01")


@pytest.mark.parametrize(("per_g", "unit"), [(9.80665, "m/s2"), (1000, "mg"), (4096, 4096.0)])
def test_other_units_pass_only_once_they_are_named(fake_radio, start_relay, per_g, unit):
    unnamed, named = fake_radio.add(Uart), fake_radio.add(Uart)
    unnamed.per_g = named.per_g = per_g

    async def scene():
        relays = (
            start_relay(driver="lines", ble=unnamed.address),
            start_relay(driver="lines", ble=named.address, unit=unit),
        )
        await asyncio.sleep(30)
        return relays

    withheld, passed = run(scene())
    assert not withheld.messages
    assert "set `unit" in withheld.failure
    assert passed.accel_g[:, 2] == pytest.approx(1, abs=1e-3)
