import asyncio
import logging

import numpy as np
import pytest

from kinwatch.config.bridge import BridgeDevice
from kinwatch.inputs.wearable import parse_wearable
from kinwatch_bridge.links.radio import Radio
from kinwatch_bridge.relay import Relay
from support.bluetooth import FakeRadio
from support.serial_line import Adapter


@pytest.fixture(autouse=True)
def _apart_from_this_machine(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.setattr("kinwatch.system.rfkill.SWITCHES", tmp_path / "rfkill")
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    caplog.set_level(logging.INFO)
    yield
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def fake_radio(monkeypatch):
    return FakeRadio(monkeypatch)


@pytest.fixture
def adapter(tmp_path):
    adapter = Adapter(tmp_path / "ttyUSB0")
    adapter.plug_in()
    yield adapter
    adapter.unplug()


class RunningRelay(Relay):
    """Keeps what it publishes, as the daemon would read it."""

    def __init__(self, radio, **keys):
        self.messages = []
        device = BridgeDevice(topic="wearables/ann", **keys)
        super().__init__(device, radio, lambda batch: self.messages.append(parse_wearable(batch.payload)))
        self.task = asyncio.create_task(self.run())

    @property
    def times_s(self):
        return np.concatenate([samples.times_s for samples, _ in self.messages])

    @property
    def accel_g(self):
        return np.concatenate([samples.accel_g for samples, _ in self.messages])

    @property
    def battery(self):
        return self.messages[-1][1]

    async def end(self):
        self.task.cancel()
        await asyncio.wait([self.task])


@pytest.fixture
def start_relay():
    radio = Radio()
    return lambda **keys: RunningRelay(radio, **keys)
