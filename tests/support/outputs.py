"""Destinations built from a config's text as the daemon builds them, and a web server for them to call."""

import json
import ssl
import threading
from dataclasses import dataclass
from datetime import UTC
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from msgspec.structs import replace

from kinwatch.alarms.recipient import Notification
from kinwatch.config.file import load_config
from kinwatch.domain.alarm_kinds import ALARM_KINDS
from kinwatch.domain.alarms import Alarm
from kinwatch.outputs.host import Health
from kinwatch.outputs.wording import compose
from kinwatch.service.delivery.catalogue import build_outputs
from kinwatch.system import clock
from support.buttons import button_home
from support.clock import SkippingClock


def an_alarm(kind="sos", state="raised", **fields):
    usual = {"id": "a1", "resident": "ann", "name": "Ann", "reason": "She pressed her button."}
    return Alarm(kind=kind, severity=ALARM_KINDS[kind].severity, state=state, wall_s=1.8e9, **usual | fields)


def message_of(alarm, purpose="change"):
    raised = None if purpose == "digest" else replace(alarm, state="raised")
    return compose(Notification(purpose, (alarm,), raised), 1.8e9, UTC)


class Host:
    """Stands in for the daemon. `states` are the open alarms'."""

    def __init__(self, folder):
        self.name = "Tom"
        self.folder = folder
        self.memory = {}
        self.stopping = threading.Event()
        self.states = {"a1": "raised"}
        self.commands = []
        self.faults = []
        self.current_health = Health(progressing=True, seeing=True, delivering=True)
        self.alarm_state = self.states.get
        self.command = self.commands.append
        self.report_fault = self.faults.append
        self.outputs = None
        self._clock = SkippingClock()

    def health(self):
        return self.current_health

    def build(self, tables, residents=("ann",)):
        """Returns the first destination, if there is one."""
        path = self.folder / "kinwatch.toml"
        path.write_text(tables + "".join(map(button_home, residents)), encoding="utf-8")
        self.outputs = build_outputs(load_config(path), lambda _: self)
        return next(iter(self.outputs.destinations.values()), None)

    def run_tasks(self, seconds):
        """For so long on the test's clock, and each to its end."""
        with clock.using(self._clock):
            for _ in range(seconds):
                earlier = set(threading.enumerate())
                for task in self.outputs.tasks:
                    task.start_if_due()
                for thread in set(threading.enumerate()) - earlier:
                    if self.name in thread.name:
                        thread.join()
                self._clock.skip(1)

    def start_tasks(self):
        def loop(tasks):
            while not self.stopping.wait(0.005):
                for task in tasks:
                    task.start_if_due()

        threading.Thread(target=loop, args=(self.outputs.tasks,), daemon=True).start()


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


class Web:
    """On the loopback. `answer(call)` gives a status, a JSON body and any headers; a 3xx means /moved."""

    def __init__(self, certificate=None):
        self.calls = []
        self.answer = lambda _: (200, {})
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                web._serve(self)

            def do_POST(self):
                web._serve(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.address = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, request):
        url = urlsplit(request.path)
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        call = Call(request.command, url.path, dict(parse_qsl(url.query)), request.headers, body)
        status, answer, *headers = self.answer(call)
        self.calls.append(call)
        body = json.dumps(answer).encode()
        request.send_response_only(status)
        for name, value in dict(*headers).items():
            request.send_header(name, value)
        request.send_header("Location", "/moved")
        request.send_header("Content-Length", str(len(body)))
        request.end_headers()
        request.wfile.write(body)
