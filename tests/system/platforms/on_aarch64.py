"""`make aarch64`: kinwatch on an emulated Pi 4 with Debian 12's Python. This checks results, never speed."""

import os
import subprocess
import sys

import pytest

from kinwatch_training.datasets.wearables import load_people
from support.motion import payloads
from system.platforms.cache import (
    PYTHON_OF_SUITE,
    cached,
    download_debs,
    export_head,
    installed_extras,
    require,
    resolve,
    run,
)

PLATFORM = ("--python-platform", "aarch64-manylinux_2_36")
PATIENCE_S = 300
# ONNX Runtime reads this on import, and crashes on an x86 one.
PI_4_CORE = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
CONFIG = """
[[residents]]
id = "flat"
wearables = [{{ name = "pendant", topic = "wearables/flat", position = "{position}", fall_prompt_s = 5 }}]
"""


def unpack_debian(root):
    for package in download_debs(root / "apt", "arm64", ["python3", "libstdc++6"]):
        run("dpkg", "-x", package, root)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text("".join(map(PI_4_CORE.format, range(4))))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    require("qemu-aarch64", "uv", remedy="run: apt-get install qemu-user; pip install uv")
    return export_head(tmp_path_factory.mktemp("aarch64") / "source")


@pytest.fixture(scope="module")
def pythons(source):
    """The command that starts Python, with the last commit installed, on each machine."""
    root = cached("arm64", unpack_debian)
    pins = resolve(source, "3.11", *PLATFORM)
    install = ("uv", "pip", "install", "--no-deps", "--python-version", "3.11", "--target")
    site = cached("arm64-site", lambda folder: run(*install, folder, *PLATFORM, *pins), pins)
    own = source.with_name("site")
    run(*install, own, source)
    qemu = ("qemu-aarch64", "-cpu", "cortex-a72", "-L", root)
    return {
        "pi": ("env", f"PYTHONPATH={own}{os.pathsep}{site}", *qemu, root / "usr/bin/python3.11", "-S"),
        "here": ("env", f"PYTHONPATH={own}", sys.executable),
    }


@pytest.mark.parametrize("python", PYTHON_OF_SUITE.values())
@pytest.mark.parametrize("install", ["bare", "service"])
def test_the_install_needs_no_compiler(source, python, install):
    extras = installed_extras(source) if install == "service" else []
    names = {pin.partition("==")[0] for pin in resolve(source, python, *PLATFORM, *extras)}
    assert {"numpy", "onnxruntime"} <= names
    assert ("bleak" in names) == bool(extras)


def test_the_starters_reproduce_their_test_vectors(pythons):
    script = """
import platform
from kinwatch.storage.model_library import STARTER_DIR, read_bundle
print(platform.machine(), *(read_bundle(path).bundle.position for path in sorted(STARTER_DIR.iterdir())))
"""
    assert run(*pythons["pi"], "-c", script).split() == ["aarch64", "pocket", "waist", "wrist"]


@pytest.mark.parametrize(("data_set", "position"), [("sisfall", "waist"), ("weda", "wrist")])
def test_a_real_fall_gives_the_same_alarm(pythons, data_dir, listener, make_daemon, data_set, position):
    fall = next(trial for trial in load_people(data_dir, data_set)[1].trials if trial.label == "fall")

    def alarm_on(machine):
        config = make_daemon(CONFIG.format(position=position), machine).config
        since = len(listener.heard)
        with subprocess.Popen([*pythons[machine], "-m", "kinwatch", "run", "--config", config]) as daemon:
            try:
                listener.wait_for(
                    "kinwatch/gateway/test/status",
                    lambda heard: heard.payload == b"online",
                    since=since,
                    timeout_s=PATIENCE_S,
                )
                for payload in payloads(fall.recording):
                    listener.publish("wearables/flat", payload)
                listener.wait_for_alarm(kind="fall", state="raised", since=since, timeout_s=PATIENCE_S)
            finally:
                daemon.terminate()
        assert daemon.returncode == 0
        return [
            (each["state"], each["severity"], each["reason"]) for each in listener.alarms(since, kind="fall")
        ]

    here = alarm_on("here")
    assert [state for state, _, _ in here] == ["suspected", "raised"]
    assert alarm_on("pi") == here
