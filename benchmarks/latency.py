"""From publishing a press to hearing its alarm, through Mosquitto and a commit; then idle CPU and memory."""

import argparse
import os
import statistics
import sys
import tempfile
import threading
import time
from itertools import count
from pathlib import Path

from figures import exit_status, figure
from meters import memory_mb

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.buttons import PENDANT, PRESS, button_home, button_topic, send_command
from support.daemon import DaemonProcess
from support.mosquitto import Mosquitto
from support.phone import Phone

BUDGET_MS = 100
BUTTONS = 50  # in turn, since a quick second press of one is not a new alarm
IDLE_S = 10


def stream(client, stopping):
    for second in count():
        client.publish("wearables/ann", {"time": second, "rate_hz": 50, "accel": [[0, -1, 0]] * 50}, qos=0)
        if stopping.wait(1):
            return


def time_a_press_ms(button, listener, number):
    since, start_s = len(listener.heard), time.monotonic()
    button.publish(button_topic(number % BUTTONS), PRESS, qos=0)
    heard = listener.wait_for(
        "kinwatch/ann/alarm",
        lambda each: (each.json["kind"], each.json["state"]) == ("sos", "raised"),
        since=since,
    )
    send_command(listener, "resolve", heard.json)
    time.sleep(0.05)
    return 1000 * (heard.monotonic_s - start_s)


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(daemon, broker, presses):
    listener, button, stopping = broker.listen(), broker.listen("nothing"), threading.Event()
    streamer = threading.Thread(target=stream, args=(broker.listen("nothing"), stopping), daemon=True)
    streamer.start()
    times_ms = [time_a_press_ms(button, listener, number) for number in range(presses)]
    stopping.set()
    time.sleep(2)
    before_s = cpu_s(daemon.process.pid)
    time.sleep(IDLE_S)
    idle_percent = 100 * (cpu_s(daemon.process.pid) - before_s) / IDLE_S
    slow_ms = statistics.quantiles(times_ms, n=100, method="inclusive")[98]
    figure(f"From a press to its alarm, median of {presses}", statistics.median(times_ms), "ms")
    figure("  99th percentile", slow_ms, "ms", at_most=BUDGET_MS)
    figure("  slowest", max(times_ms), "ms")
    figure("Idle CPU, of one core", idle_percent, "%")
    figure("Peak memory, with notifications", memory_mb(daemon.process.pid, "VmHWM"), "MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=500)
    presses = parser.parse_args().presses
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name, "broker")) as broker, Phone() as phone:
        config = button_home(buttons=BUTTONS) + PENDANT + phone.table()
        daemon = DaemonProcess(Path(name, "home"), config, broker.port)
        try:
            measure(daemon.start(), broker, presses)
        finally:
            daemon.kill()
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
