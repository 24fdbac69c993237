"""`check` finds out whether a real broker keeps a press that is sent at QoS 0."""

import re

import pytest

from kinwatch.config import Config
from kinwatch.config.broker import Mqtt
from kinwatch.setup.broker_probe import probing
from kinwatch.setup.check.broker import check_queueing
from support.guarded_broker import GuardedBroker, password_of
from support.mosquitto import Mosquitto


def verdict_on(settings):
    with probing(settings) as visit:
        (verdict,) = check_queueing(Config(residents=(), mqtt=settings), visit)
    return verdict


def test_the_shipped_config_passes_and_no_session_is_left(tmp_path):
    with GuardedBroker(tmp_path) as broker:
        settings = Mqtt(port=broker.port, username="kinwatch", password=password_of("kinwatch"))
        assert verdict_on(settings).level == "ok"
    assert re.findall(r"as kinwatch-check-\w+ .p\d, (c\d)", broker.log) == ["c0", "c0", "c1"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("upgrade_outgoing_qos false", "as the network fails"),
        ("upgrade_outgoing_qos false\nqueue_qos0_messages false", "while kinwatch restarts"),
    ],
)
def test_another_broker_is_told_what_it_lacks(tmp_path, settings, words):
    with Mosquitto(tmp_path, f"allow_anonymous true\n{settings}") as broker:
        verdict = verdict_on(Mqtt(port=broker.port))
    assert verdict.level == "warning"
    assert words in verdict.text
    assert "upgrade_outgoing_qos true" in verdict.text
