"""A carer's phone: an HTTP server on the loopback that takes Apprise's `json://`, or fails, or hangs."""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.mosquitto import wait_until

_STATES = {"Taken": "acknowledged", "Resolved": "resolved", "Cancelled": "cancelled"}


@dataclass(frozen=True)
class Notification:
    title: str
    body: str

    @property
    def alarm_id(self):
        found = re.search(r"Alarm (\S+)", self.body)
        return found and found[1]

    @property
    def state(self):
        if "still not resolved" in self.title:
            return "acknowledged"
        return _STATES.get(re.match(r"\w+", self.title)[0], "raised")


class Phone:
    """`behaviour` is "works", "fails" or "hangs". Only what it confirms is in `received`."""

    def __init__(self, behaviour="works"):
        self.behaviour = behaviour
        self.received = []
        self.attempts = 0
        self._closed = threading.Event()
        phone = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                phone._take(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a killed daemon hangs up in mid-sentence
        self.url = f"json://127.0.0.1:{self._server.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def table(self, keys=""):
        """Its part of a config."""
        return f'\n[[notify]]\nurl = "{self.url}"\n{keys}\n'

    def titled(self, words):
        return [each for each in self.received if words in each.title]

    def wait_for(self, words, count=1):
        wait_until(lambda: len(self.titled(words)) >= count, lambda: f"{words!r} among {self.received}")
        return self.titled(words)[count - 1]

    def _take(self, request):
        message = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        self.attempts += 1
        behaviour = self.behaviour
        if behaviour == "hangs":
            self._closed.wait()
            return
        if behaviour == "works":
            self.received.append(Notification(message["title"], message["message"]))
        request.send_response(200 if behaviour == "works" else 500)
        request.send_header("Content-Length", "0")
        request.end_headers()
