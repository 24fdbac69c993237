"""The board on its port. Waitress reads a whole request before a thread gets it, so a slow one holds none."""

import logging
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from waitress import wasyncore
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher

from kinwatch.config import Config
from kinwatch.config.board import Board
from kinwatch.outputs.board.app import MAX_BODY_BYTES, make_app
from kinwatch.outputs.destination import Host
from kinwatch.outputs.serving import keep_serving

log = logging.getLogger(__name__)

_LOOK_S = 0.25
_THREADS = 4
_LIMITS: dict[str, Any] = {
    "max_request_body_size": MAX_BODY_BYTES,
    "max_request_header_size": 32_768,  # with the cookies of whatever else is on this host
    "connection_limit": 200,
    "channel_timeout": 10,
    "cleanup_interval": 2,
}


class BoardTask:
    def __init__(self, config: Config, settings: Board, host: Host) -> None:
        self._settings = settings
        self._host = host
        self._app = make_app(config, settings, host)

    def __call__(self) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits
        if not (ip_address(self._settings.host).is_loopback or self._settings.proxy):
            log.warning("The board is on the network unencrypted; docs/board.md shows how to add TLS")
        keep_serving("board", self._settings, self._host, self._open)

    def _open(self) -> Callable[[], None]:
        options = {"host": self._settings.host, "port": self._settings.port, "ident": "kinwatch", **_LIMITS}
        if self._settings.proxy:
            options["trusted_proxy"] = self._settings.proxy
            options["trusted_proxy_headers"] = "x-forwarded-for x-forwarded-proto"
        channels: dict[int, Any] = {}
        workers = ThreadedTaskDispatcher()
        try:
            TcpWSGIServer(self._app, channels, dispatcher=workers, **options)
        except OSError:
            wasyncore.close_all(channels)
            raise

        def serve() -> None:
            workers.set_thread_count(_THREADS)
            try:
                while not self._host.stopping.is_set():
                    wasyncore.loop(_LOOK_S, use_poll=True, map=channels, count=1)
            finally:
                workers.shutdown()
                wasyncore.close_all(channels)

        return serve
