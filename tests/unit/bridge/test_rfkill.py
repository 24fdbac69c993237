"""Bluetooth that is blocked, as Raspberry Pi OS 13 starts. A folder stands in for the kernel's switches."""

import runpy
import sys
from pathlib import Path

import pytest
from bleak.exc import BleakBluetoothNotAvailableError
from bleak.exc import BleakBluetoothNotAvailableReason as Reason

from kinwatch.setup.check.command import run_checks
from kinwatch.system import rfkill
from kinwatch_bridge import scan
from support.virtual_time import run, until

ADDRESS = "C0:FF:EE:00:00:01"
BLE, SERIAL = f'ble = "{ADDRESS}"', 'serial = "/dev/null"'


def switch(kind, soft, hard=0):
    folder = rfkill.SWITCHES / f"rfkill{len(list(rfkill.SWITCHES.glob('*')))}"
    folder.mkdir(parents=True)
    for name, value in (("type", kind), ("soft", soft), ("hard", hard)):
        (folder / name).write_text(f"{value}\n")
    return lambda: int((folder / "soft").read_text())


def config(folder, link):
    path = folder / "kinwatch.toml"
    path.write_text(f'[[bridge.devices]]\ndriver = "lines"\ntopic = "wearables/ann"\n{link}')
    return path


@pytest.mark.parametrize(("link", "stays_blocked"), [(BLE, 0), (SERIAL, 1), ("mistake", 1)])
def test_the_unit_unblocks_only_bluetooth_and_only_for_a_device(tmp_path, monkeypatch, link, stays_blocked):
    bluetooth, wifi = switch("bluetooth", 1), switch("wlan", 1)
    monkeypatch.setattr(sys, "argv", ["", str(config(tmp_path, link))])
    runpy.run_path(str(Path(__file__).parents[3] / "systemd/unblock-bluetooth"))
    assert (bluetooth(), wifi()) == (stays_blocked, 1)


def test_an_adapter_that_is_blocked_in_favour_of_another_stays_so():
    on_board, _ = switch("bluetooth", 1), switch("bluetooth", 0)
    assert (rfkill.bluetooth_block(), rfkill.unblock_bluetooth(), on_board()) == (None, False, 1)


def test_a_scan_unblocks_it_since_that_comes_before_any_config(fake_radio, monkeypatch, capsys):
    bluetooth = switch("bluetooth", 1)
    for name, value in (("LISTEN_S", 0), ("POWER_ON_S", 0), ("comports", list)):
        monkeypatch.setattr(scan, name, value)
    scan.scan()
    assert not bluetooth()
    assert "is now unblocked" in capsys.readouterr().out


@pytest.mark.parametrize(("hard", "words"), [(0, "blocked by rfkill; run `sudo"), (1, "blocked by a switch")])
def test_the_bridge_and_check_name_the_cause(fake_radio, start_relay, tmp_path, capsys, hard, words):
    switch("bluetooth", 1, hard)
    fake_radio.fault = BleakBluetoothNotAvailableError("", Reason.POWERED_OFF)

    async def scene():
        relay = start_relay(driver="lines", ble=ADDRESS)
        await until(lambda: relay.failure)
        return relay.failure

    assert words in run(scene())
    for link in (BLE, SERIAL):
        passes = run_checks(config(tmp_path, link), 0, is_offline=True, as_json=False)
        assert (passes, words in capsys.readouterr().out) == (link == SERIAL, link == BLE)
