"""Real pyserial on a pseudo-terminal."""

import asyncio
import os
from contextlib import contextmanager

import numpy as np
import pytest
from serial import Serial

from kinwatch_bridge.errors import DeviceError
from kinwatch_bridge.links.serial_port import open_serial
from support.virtual_time import run, until
from support.wearable_frames import witmotion_serial

NOBODY = 65534


def start_sensor(adapter, baud=9600, *, garbles=True):
    """A pseudo-terminal has no speed, so what a wrong one does to the bytes is acted."""

    async def send():
        rng = np.random.default_rng(0)
        while True:
            wrong = rng.bytes(11) if garbles else b""
            adapter.write(witmotion_serial((0, 0, 2048)) if adapter.is_set_to(baud) else wrong)
            await asyncio.sleep(0.02)

    return asyncio.create_task(send())


def test_an_adapter_may_be_unplugged_and_plugged_in_again(adapter, start_relay, caplog):
    async def scene():
        sensor, relay = start_sensor(adapter), start_relay(driver="witmotion", serial=str(adapter.path))
        await until(lambda: relay.is_streaming)
        adapter.unplug()
        await asyncio.sleep(60)
        assert not relay.is_streaming
        adapter.plug_in()
        assert await until(lambda: relay.is_streaming) < 9
        sensor.cancel()

    run(scene())
    assert f"{adapter.path}: the adapter was unplugged, or has failed; plug it in again" in caplog.text
    assert caplog.text.count("there is no such port; plug the adapter in") == 1


@pytest.mark.parametrize(
    ("garbles", "cause"), [(True, "at 9600 baud, what it sends is not"), (False, "no sample")]
)
def test_a_wrong_baud_rate_is_named_and_gets_no_command(adapter, start_relay, garbles, cause):
    async def scene():
        sensor = start_sensor(adapter, 115200, garbles=garbles)
        relay = start_relay(driver="witmotion", serial=str(adapter.path), baud=9600)
        await asyncio.sleep(30)
        sensor.cancel()
        return relay

    relay = run(scene())
    assert cause in relay.failure
    assert "`baud`" in relay.failure
    assert not relay.messages
    assert adapter.read() == b""


@pytest.mark.parametrize("garbles", [True, False])
def test_the_baud_rate_is_found_and_kept_through_a_silence(adapter, start_relay, caplog, garbles):
    async def scene():
        sensor = start_sensor(adapter, 230400, garbles=garbles)
        relay = start_relay(driver="witmotion", serial=str(adapter.path))
        await until(lambda: relay.is_streaming)
        sensor.cancel()
        await asyncio.sleep(25)
        assert "no sample has come for 10 s; check that it is on" in relay.failure
        sensor = start_sensor(adapter, 230400, garbles=garbles)
        assert await until(lambda: relay.is_streaming) < 5

    run(scene())
    assert "is sending at 230400 baud" in caplog.text
    unlock, only_acceleration, at_50_hz = "ffaa6988b5", "ffaa020200", "ffaa030800"
    assert adapter.read().hex().startswith(unlock + only_acceleration + at_50_hz)


def refusal(path):
    async def attempt():
        async with open_serial(str(path), 9600):
            pass

    with pytest.raises(DeviceError) as caught:
        run(attempt())
    return str(caught.value)


@contextmanager
def not_as_root():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_missing_permission(adapter):
    port = adapter.path.resolve()
    port.chmod(0)
    with not_as_root():
        assert "this user may not open the port; run `sudo usermod -aG " in refusal(port)


def test_a_port_that_another_program_has(adapter):
    with Serial(str(adapter.path), exclusive=True):
        assert "another program has the port; stop it" in refusal(adapter.path)


def test_a_file_that_is_no_port(tmp_path):
    (tmp_path / "notes").touch()
    assert "does not open as a serial port" in refusal(tmp_path / "notes")
