"""`status` and `check` say so while nobody would notice the gateway's own death."""

import json

import pytest

from kinwatch.config.file import load_config
from kinwatch.inputs.router import Message
from kinwatch.outputs.home_assistant.output import HubWatch
from kinwatch.setup.check.reach import check_reach
from kinwatch.system import clock
from support.buttons import button_home
from support.clock import SkippingClock
from support.commands import call, listed
from support.mosquitto import wait_until


def warnings(daemon):
    """Of `status`, and of `check`."""
    (verdict,) = (each for each in check_reach(load_config(daemon.config)) if each.subject == "heartbeat")
    return "NOTHING WATCHES" in call(daemon, "status").stdout, verdict.level == "warning"


def test_a_heartbeat_watches(make_daemon):
    daemon = make_daemon(button_home() + '[heartbeat]\nurl = "http://127.0.0.1:9/ping"\n').start()
    assert warnings(daemon) == (False, False)


@pytest.mark.parametrize(
    ("topic", "watcher"),
    [("kinwatch/ann/hub/watching", "the hub"), ("kinwatch/gateway/west/pulse", "the gateway west")],
)
def test_a_hub_or_a_peer_counts_only_once_it_is_heard_live(make_daemon, listener, topic, watcher):
    pulse = json.dumps({"state": "watching", "patience_s": 600, "residents": 1, "roster": "bob"})
    listener.publish(topic, pulse, retain=True)
    daemon = make_daemon(button_home()).start()
    assert warnings(daemon) == (True, True)
    listener.publish(topic, pulse)
    assert wait_until(lambda: listed(daemon, "status")["watched_by"], "a watcher") == [watcher]
    assert warnings(daemon) == (False, False)


def test_a_hub_that_falls_silent_or_watches_someone_else_does_not_count(make_daemon):
    watch = HubWatch(load_config(make_daemon(button_home()).config))
    watch.heard(Message("kinwatch/bob/hub/watching", b"watching"), None)
    assert not watch.is_watched
    watch.heard(Message("kinwatch/ann/hub/watching", b"watching"), None)
    with clock.using(later := SkippingClock()):
        later.skip(120)
        assert watch.is_watched
        later.skip(120)
        assert not watch.is_watched
