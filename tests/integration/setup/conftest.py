import sys
from dataclasses import dataclass

import pytest

from kinwatch.__main__ import main
from kinwatch.setup.broker_probe import BrokerProbe
from support.hubs import as_bytes


@dataclass
class Outcome:
    status: int
    text: str


@pytest.fixture
def config(tmp_path):
    return tmp_path / "kinwatch.toml"


@pytest.fixture
def kinwatch(config, monkeypatch, capsys):
    """Runs a command in this process, with the shortest wait for messages."""

    def run(name, *flags):
        line = ["kinwatch", name, "--config", config, "--listen", 0.2, *flags]
        monkeypatch.setattr(sys, "argv", list(map(str, line)))
        with pytest.raises(SystemExit) as ended:
            main()
        code, text = ended.value.code, "".join(capsys.readouterr())
        return Outcome(1, text + code) if isinstance(code, str) else Outcome(code, text)

    return run


@pytest.fixture
def live(listener, monkeypatch):
    """Messages put in this list go through the broker when a command starts to listen, so nothing races."""
    messages, listen = [], BrokerProbe.listen

    def send_then_listen(*arguments):
        for topic, payload in messages:
            listener.publish(topic, as_bytes(payload))
        listen(*arguments)

    monkeypatch.setattr(BrokerProbe, "listen", send_then_listen)
    return messages
