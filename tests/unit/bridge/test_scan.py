import pytest
from serial.tools.list_ports_common import ListPortInfo
from typer.testing import CliRunner

from kinwatch.cli.main import app
from kinwatch_bridge import scan
from kinwatch_bridge.settings import load_settings
from support.bluetooth import Polar, Uart, Wearable, WitMotion


@pytest.fixture
def ports(monkeypatch, tmp_path):
    ports = []
    monkeypatch.setattr(scan, "LISTEN_S", 0)
    monkeypatch.setattr(scan, "LASTING_NAMES", tmp_path)
    monkeypatch.setattr(scan, "comports", lambda: ports)
    return ports


def test_what_it_drafts_is_a_config(fake_radio, adapter, ports, tmp_path):
    ports.append(ListPortInfo(str(adapter.path.resolve())))
    ports[0].vid = 0x1A86
    polar, sensor, watch, stranger = map(fake_radio.add, (Polar, WitMotion, Uart, Wearable))
    stranger.name = "TV\x1b[2J\n      [[bridge.devices]]"

    result = CliRunner().invoke(app, ["bridge", "--scan"])

    assert result.exit_code == 0
    assert "TV?[2J?" in result.output
    drafted = [line for line in result.output.splitlines() if line.startswith(" " * 6)]
    config = tmp_path / "kinwatch.toml"
    config.write_text("\n".join(line.replace("NAME", str(at)) for at, line in enumerate(drafted)))
    assert [(device.driver, device.address) for device in load_settings(config).devices] == [
        ("witmotion", str(adapter.path)),
        ("polar", polar.address),
        ("witmotion", sensor.address),
        ("lines", watch.address),
    ]


def test_with_nothing_to_list_it_fails_and_says_what_to_do(ports):
    result = CliRunner().invoke(app, ["bridge", "--scan"])
    assert result.exit_code == 1
    assert "plug the adapter in" in result.output
    assert "apt install bluez" in result.output
