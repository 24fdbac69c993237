import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

import kinwatch  # noqa: F401  (turns ONNX Runtime's telemetry off before any test can import it)
from support.daemon import DaemonProcess
from support.mosquitto import Mosquitto

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# The workers fill the cores already, and OpenMP's threads spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    """The files that take longest start first, so that no worker is left running alone at the end."""
    longest = {"test_wearer.py", "test_demo.py", "test_installed.py"}
    items.sort(key=lambda item: item.path.name not in longest)


def pytest_collection_finish():
    gc.freeze()  # or each full collection of garbage walks through every library and every test


@pytest.fixture(scope="session")
def data_dir():
    """The public recordings (docs/methods/data.md), which are not part of the repository."""
    folder = os.environ.get("KINWATCH_DATA")
    if folder and Path(folder, "wearable").is_dir():
        return Path(folder).resolve()
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up("set KINWATCH_DATA to the folder of public recordings")


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as broker:
        yield broker


@pytest.fixture
def listener(mosquitto):
    """Hears all of kinwatch's own topics, and publishes."""
    return mosquitto.listen()


@pytest.fixture
def may_fork():
    return True


@pytest.fixture
def make_daemon(tmp_path, request, may_fork):
    """Makes a daemon from a config's text, not yet started. Without `[mqtt]`, it uses `mosquitto`."""

    def make(config_text, name="home"):
        port = None if "[mqtt]" in config_text else request.getfixturevalue("mosquitto").port
        daemon = DaemonProcess(tmp_path / name, config_text, port, may_fork=may_fork)
        request.addfinalizer(daemon.kill)
        return daemon

    return make
