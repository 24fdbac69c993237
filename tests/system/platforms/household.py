"""Runs inside the systemd machine: a wearable on a serial port, and a phone that notes what it is sent."""

import os
import random
import shutil
import threading
import time
import tty
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path


class Phone(BaseHTTPRequestHandler):
    def do_POST(self):
        with Path("/out/phone").open("ab") as phone:
            phone.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\n")
        self.send_response(200)
        self.end_headers()


def wear(link):
    device, port = os.openpty()
    tty.setraw(port)
    os.set_blocking(device, False)
    link.unlink(missing_ok=True)
    link.symlink_to(os.ttyname(port))
    shutil.chown(link, group="dialout")  # as udev leaves a real one
    link.chmod(0o660)
    noise, start_s = random.Random(0), time.monotonic()
    for ms in count(0, 20):
        time.sleep(max(0, start_s + ms / 1000 - time.monotonic()))
        x, y, z = (noise.gauss(g, 0.02) for g in (0, -1, 0))
        with suppress(BlockingIOError):  # nobody is reading
            os.write(device, f"{ms},{x:.3f},{y:.3f},{z:.3f}\n".encode())


if __name__ == "__main__":
    threading.Thread(target=HTTPServer(("127.0.0.1", 8000), Phone).serve_forever, daemon=True).start()
    wear(Path("/dev/ttyUSB0"))
