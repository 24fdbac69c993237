"""The real daemon's resident memory while a day of one 50 Hz wearable comes through Mosquitto, sped up."""

import argparse
import re
import subprocess
import tempfile
from itertools import islice
from pathlib import Path

from material import daily_life

from support.daemon import KINWATCH, DaemonProcess
from support.mosquitto import Mosquitto
from support.motion import payloads, write_csv

CONFIG = """
[[residents]]
id = "flat"
model = "../own.kinwatch"
wearables = [{ name = "phone", topic = "wearables/flat" }]
"""
_BURST = 20  # messages sent before waiting for the daemon: a longer queue would be measured too


def memory_mb(pid, key):
    return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument(
        "--notify", metavar="URL", help="also load this destination, such as json://127.0.0.1:9"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name, "broker")) as broker:
        hour = write_csv(daily_life(options.data_dir, 3600), Path(name, "hour.csv"))
        train = [*KINWATCH, "train", hour, "--out", Path(name, "own.kinwatch"), "--position", "pocket"]
        subprocess.run(train, check=True, capture_output=True)
        notify = f'[[notify]]\nurl = "{options.notify}"\n' if options.notify else ""
        listener = broker.listen("kinwatch/flat/state")
        daemon = DaemonProcess(Path(name, "home"), CONFIG + notify, broker.port).start()
        try:
            messages = payloads(daily_life(options.data_dir, 3600 * options.hours))
            for burst in range(1, 3600 * options.hours // _BURST + 1):
                listener.heard.clear()
                for payload in [*islice(messages, _BURST), b"counted when all before it is done"]:
                    listener.publish("wearables/flat", payload, qos=0)
                listener.wait_for("#", lambda heard, sent=burst: heard.json["dropped_messages"] == sent)
                if (hours := burst * _BURST / 3600) in (1, *range(4, options.hours + 1, 4)):
                    print(
                        f"after {hours:2.0f} h: {memory_mb(daemon.process.pid, 'VmRSS'):.1f} MB", flush=True
                    )
            print(f"peak: {memory_mb(daemon.process.pid, 'VmHWM'):.1f} MB")
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
