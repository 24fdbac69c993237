import socket

import pytest

from support.outputs import Host, Web


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """Many of Apprise's URLs mean a public host, so a slip in a test must not get out."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    yield host
    host.stopping.set()


@pytest.fixture
def web():
    with Web() as web:
        yield web
