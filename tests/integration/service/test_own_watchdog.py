"""In a container no systemd ends a daemon that has frozen."""

import os
import subprocess
import sys

FREEZE = """
import re
from kinwatch.system.systemd import Notifier

def frozen():
    re.fullmatch("(a+)+b", "a" * 100)  # no other Python thread can run meanwhile

Notifier().feed_watchdog()
frozen()
"""


def test_a_frozen_process_ends_itself_and_says_where_it_hung():
    env = os.environ | {"KINWATCH_WATCHDOG_S": "1"}
    command = [sys.executable, "-c", FREEZE]
    ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)
    assert ended.returncode == 1
    assert "in frozen" in ended.stderr
