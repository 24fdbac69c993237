"""The network between the daemon and its broker, which can fail without either being told."""

import socket
import threading
from contextlib import suppress


class Link:
    """Relays a port of its own to `broker_port`."""

    def __init__(self, broker_port):
        self.swallowed = bytearray()  # what the broker has sent in vain
        self._broker_port = broker_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._pairs, self._dead = [], set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in [self._server, *(end for pair in self._pairs for end in pair)]:
            _close(end)

    def go_half_open(self):
        """The present connections stay open and carry nothing. New ones work."""
        self._dead.update(self._pairs.copy())

    def tell_clients(self):
        """Spares them the wait for their keep-alive. The broker still takes the connections for sound."""
        for near, _ in self._dead.copy():
            _close(near)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._server.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self._broker_port))
                except OSError:
                    near.close()
                    continue
                self._pairs.append(pair := (near, far))
                for end in pair:  # first, since a relay may close both at once
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._relay, args=(pair, *ends), daemon=True).start()

    def _relay(self, pair, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if pair not in self._dead:
                    target.sendall(data)
                elif source is pair[1]:
                    self.swallowed += data
        _close(source)
        if pair not in self._dead:
            _close(target)


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
