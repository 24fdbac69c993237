"""From the start of the process until it tells systemd that it is ready; and how long `--help` takes."""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import exit_status, figure
from meters import children_cpu_s

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.buttons import PENDANT, button_home
from support.daemon import KINWATCH, DaemonProcess
from support.in_process_home import PIRS
from support.mosquitto import PATIENCE_S, Mosquitto
from support.phone import Phone

READY_S, HELP_S = 2.0, 0.3


def time_help():
    """Seconds on the clock, and of CPU, which a busy machine changes less."""
    start_s, cpu_s = time.monotonic(), children_cpu_s()
    subprocess.run([*KINWATCH, "--help"], check=True, capture_output=True)
    return time.monotonic() - start_s, children_cpu_s() - cpu_s


def time_start(daemon, address):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(address))
        manager.settimeout(PATIENCE_S)
        start_s, cpu_s = time.monotonic(), children_cpu_s()
        daemon.start(wait=False, env=os.environ | {"NOTIFY_SOCKET": str(address)})
        try:
            while manager.recv(4096) != b"READY=1":
                pass
            ready_s = time.monotonic() - start_s
        finally:
            daemon.kill()
    return ready_s, children_cpu_s() - cpu_s


def report(what, timings, at_most):
    """The first run only warms the caches."""
    clock_s, cpu_s = map(statistics.median, zip(*timings[1:], strict=True))
    figure(what, clock_s, "s", at_most=at_most)
    figure("  its CPU time", cpu_s, "s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = range(parser.parse_args().runs + 1)
    report("kinwatch --help", [time_help() for _ in runs], HELP_S)
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name, "broker")) as broker, Phone() as phone:
        config = 'timezone = "Europe/London"\n' + button_home() + PIRS + PENDANT + phone.table()
        daemon = DaemonProcess(Path(name, "home"), config, broker.port)
        timings = [time_start(daemon, Path(name, f"notify{run}")) for run in runs]
    report("Start to ready, with a wearable, nine sensors and a notification", timings, READY_S)
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
