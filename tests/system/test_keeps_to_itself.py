"""The daemon connects only to its broker, and writes only in its own folders.

test_installed.py and test_demo.py show the same of `train`, `replay` and `demo`.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

from kinwatch_training.simulator.body import Body
from support.daemon import KINWATCH
from support.motion import payloads, recorded
from support.tracing import Traced

CONFIG = """
[[residents]]
id = "flat"
wearables = [{ name = "pendant", topic = "wearables/flat" }]
"""


def test_the_trace_sees_a_connection_and_a_stray_file(tmp_path, mosquitto):
    traced = Traced(tmp_path)
    script = f"import socket; socket.create_connection(('127.0.0.1', {mosquitto.port})); open('stray', 'w')"
    traced.run(sys.executable, "-c", script)
    assert traced.addresses == {("127.0.0.1", mosquitto.port)}
    assert traced.written_outside() == [traced.home / "stray"]


def test_the_daemon_connects_to_its_broker_alone(tmp_path, mosquitto, listener, make_daemon):
    traced, daemon = Traced(tmp_path), make_daemon(CONFIG)
    command = [*traced.prefix, *KINWATCH, "run", "--config", daemon.config]
    with subprocess.Popen(command, env=traced.env, cwd=traced.home) as strace:
        try:
            listener.wait_for("kinwatch/gateway/test/status", lambda heard: heard.payload == b"online")
            for payload in payloads(recorded(Body().walk(10))):
                listener.publish("wearables/flat", payload)
            listener.wait_for("kinwatch/flat/state", lambda heard: heard.json["activity"] == "walking")
        finally:
            child = Path(f"/proc/{strace.pid}/task/{strace.pid}/children").read_text()
            os.kill(int(child), signal.SIGTERM)
    assert strace.returncode == 0
    assert traced.addresses == {("127.0.0.1", mosquitto.port)}
    assert traced.written_outside(daemon.state_dir) == []
