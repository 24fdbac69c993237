"""The whole daemon at a care home, on one core: its cost, its delay, and what it does with far too much.

Wearables send one-second batches of real 50 Hz recordings through Mosquitto at QoS 0, with every detector on.
As with the shipped config, the broker passes them on at QoS 1, so each is acknowledged.
"""

import argparse
import math
import statistics
import subprocess
import sys
import threading
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from figures import exit_status, figure, progress
from load_crowd import PRESS, Line, packet, samples_packet
from load_site import cpu_s, make_stock, on_its_own_core, open_site
from meters import memory_mb

_WARM_UP_S = 7  # until windows are whole
_FLOOR_WEARABLES = 500
_RAMP_S, _RAMP_FACTOR = 8, 1.2
_RECOVERY_S = 180
_FLOOD_PER_S = 10_000  # on each of three topics


def cost(stock, options):
    """The floor and the daemon hear the same messages, at the same time, on the same core."""
    with open_site(stock, _FLOOR_WEARABLES) as site:
        with on_its_own_core():
            command = [sys.executable, Path(__file__).with_name("load_floor.py"), str(site.port)]
            floor = subprocess.Popen(command, stdout=subprocess.PIPE)
        try:
            floor.stdout.readline()
            site.crowd.play(_WARM_UP_S)
            sent, before_s = site.crowd.sent, (cpu_s(floor.pid), cpu_s(site.pid))
            site.crowd.play(min(options.seconds, 60), falls_per_s=0.1)
            floor_s, daemon_s = cpu_s(floor.pid) - before_s[0], cpu_s(site.pid) - before_s[1]
        finally:
            floor.kill()
            floor.wait()
        sent = site.crowd.sent - sent
    figure("The floor: CPU to receive and decode a wearable-second", 1000 * floor_s / sent, "ms")
    figure(f"The whole daemon, at {_FLOOR_WEARABLES} wearables", 1000 * daemon_s / sent, "ms")
    figure("  against the floor", daemon_s / floor_s, "times", at_most=3.5, goal=2)


def endurance(stock, options):
    with open_site(stock, options.wearables) as site:
        site.crowd.play(_WARM_UP_S)
        start_s, before_s = time.monotonic(), cpu_s(site.pid)
        calls, rate = site.crowd.play(options.seconds, falls_per_s=2, presses_per_s=0.5)
        share = (cpu_s(site.pid) - before_s) / (time.monotonic() - start_s)
        site.crowd.play(2)
        time.sleep(1)
        figure(f"{options.wearables:,} wearables for {options.seconds:g} s: messages sent each second", rate)
        figure("  from the start until subscribed", site.start_s, "s")
        figure("  CPU, of one core", 100 * share, "%")
        figure("  peak memory", memory_mb(site.pid, "VmHWM"), "MB")
        figure("  samples dropped", site.stop_and_count_lost_samples(), at_most=0)
        figure("  faults, as for notices that were shed", site.carer.fault_count, at_most=0)
        _show_calls(site, calls)


def flood(stock, options):
    """One resident's wearable, button and command topic, all at once."""
    with open_site(stock, options.wearables) as site:
        site.crowd.play(_WARM_UP_S)
        stopping, sent = threading.Event(), []
        flooder = threading.Thread(target=_flood, args=(site.port, stock, stopping, sent))
        flooder.start()
        start_s = time.monotonic()
        try:
            calls, _ = site.crowd.play(min(options.seconds, 60), falls_per_s=2, presses_per_s=2)
            site.crowd.play(2)
        finally:
            stopping.set()
            flooder.join()
        rate = sum(sent) / (time.monotonic() - start_s)
        figure(f"One resident of {options.wearables:,} floods three topics: messages each second", rate)
        figure("  faults raised", site.carer.fault_count, at_least=1)
        _show_calls(site, [call for call in calls if call.resident != "r0"], slow_at_most_ms=250)


def overload(stock, options):
    """The wearables send faster until something is shed, then three times as fast, then as usual again."""
    with open_site(stock, options.wearables) as site:
        crowd, carer = site.crowd, site.carer
        crowd.play(_WARM_UP_S)
        before_mb, speed = memory_mb(site.pid, "VmRSS"), max(options.ramp_from / crowd.size, 1)
        while crowd.play(_RAMP_S, speed=speed, until=lambda: carer.faults) and not carer.faults:
            progress(f"it holds {speed * crowd.size:,.0f} wearable-seconds a second")
            speed *= _RAMP_FACTOR
        figure("The first load at which it sheds, in wearables", speed * crowd.size)

        half = {"duration_s": min(options.seconds, 120) / 2, "falls_per_s": 2, "presses_per_s": 4}
        early, _ = crowd.play(speed=3 * speed, **half)
        halfway_mb = memory_mb(site.pid, "VmHWM")
        late, rate = crowd.play(speed=3 * speed, **half)
        peak_mb, ended_s = memory_mb(site.pid, "VmHWM"), time.monotonic()
        crowd.play(_RECOVERY_S, until=lambda: not carer.faults)
        recovered_s = math.inf if carer.faults else time.monotonic() - ended_s
        presses_ms, falls_ms = (carer.delays_ms(early + late, kind) for kind in ("sos", "fall"))
        figure("Then overloaded, against that load", rate / (speed * crowd.size), "times", at_least=2.95)
        figure(f"  slowest of {len(presses_ms)} presses", presses_ms[-1], "ms", at_most=1000)
        figure(f"  of {len(falls_ms)} falls, missed", falls_ms.count(math.inf))
        figure("  peak memory, above that before", peak_mb - before_mb, "MB")
        figure("  growth of that peak in the second half", peak_mb - halfway_mb, "MB", at_most=10)
        figure("Afterwards, until the fault is resolved", recovered_s, "s", at_most=_RECOVERY_S)

        calls, _ = crowd.play(min(options.seconds, 30), falls_per_s=2, presses_per_s=2)
        crowd.play(2)
        figure("  faults after that", len(carer.faults), at_most=0)
        _show_calls(site, calls)


def _flood(port, stock, stopping, sent):
    line, start_s = Line(port), time.monotonic()
    command = packet(b"kinwatch/r0/command", b'{"action": "mode", "mode": "home"}')
    others = packet(b"buttons/r0", PRESS) + command
    for first in count(0, 50):
        if stopping.wait(start_s + first / _FLOOD_PER_S - time.monotonic()):
            return
        seconds = range(10**6 + first, 10**6 + first + 50)
        line.send(
            b"".join(samples_packet(0, at, stock.tape[at % len(stock.tape)]) + others for at in seconds)
        )
        sent.append(3 * len(seconds))


def _show_calls(site, calls, slow_at_most_ms=100):
    falls_ms, presses_ms = (site.carer.delays_ms(calls, kind) for kind in ("fall", "sos"))
    slow_ms = falls_ms[math.ceil(0.99 * len(falls_ms)) - 1]
    figure(f"  of {len(falls_ms):,} inserted falls, missed", falls_ms.count(math.inf), at_most=0)
    figure("  from the deciding message to the alarm, median", statistics.median(falls_ms), "ms")
    figure("    99th percentile", slow_ms, "ms", at_most=slow_at_most_ms, goal=50)
    figure(f"  slowest of {len(presses_ms):,} presses", presses_ms[-1], "ms", at_most=1000)


PARTS = {part.__name__: part for part in (cost, endurance, flood, overload)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="default: each in turn")
    parser.add_argument(
        "--seconds", type=float, default=600, help="of endurance, and the most for other parts"
    )
    parser.add_argument("--wearables", type=int, default=1000, help="in all parts but cost")
    parser.add_argument(
        "--ramp-from", type=int, default=2500, metavar="WEARABLES", help="the first load to try"
    )
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        progress("training a personal model")
        stock = make_stock(Path(name))
        for part in options.only or PARTS:
            progress(part)
            PARTS[part](stock, options)
    return exit_status()


if __name__ == "__main__":
    sys.exit(main())
