"""From the backlog to a real Mosquitto. The uplink's time stands still unless a test moves it."""

import pytest

from kinwatch.config.broker import Mqtt
from kinwatch_bridge.feed import SampleBatch
from kinwatch_bridge.uplink import Backlog, Uplink
from support.guarded_broker import GuardedBroker, password_of
from support.mosquitto import wait_until


@pytest.fixture
def backlog():
    return Backlog(limit_s=30)


@pytest.fixture
def connect(backlog, request):
    def connect(topic="wearables/ann", **keys):
        uplink = Uplink(Mqtt(**keys), topic, backlog)
        request.addfinalizer(uplink.stop)
        pump_until(uplink, lambda: uplink.is_connected)
        return uplink

    return connect


def pump_until(uplink, condition, now_s=0.0):
    wait_until(lambda: uplink.pump(now_s, is_online=True) or condition(), "the uplink")


@pytest.mark.parametrize("daemon_speaks", [True, False])
def test_an_outage_costs_only_what_is_over_the_bound(mosquitto, connect, backlog, caplog, daemon_speaks):
    listener, uplink = mosquitto.listen("wearables/#"), connect(port=mosquitto.port)
    mosquitto.stop()
    pump_until(uplink, lambda: not uplink.is_connected)
    for number in range(100):
        backlog.add(SampleBatch(b"%d" % number, 0.5))
    since = len(listener.heard)
    mosquitto.restart()
    pump_until(uplink, lambda: uplink.is_connected)
    listener.publish("wearables/ann/status", "offline")  # as the old connection's will, come late

    def said():
        return [heard.payload for heard in listener.on("wearables/ann/status", since)]

    pump_until(uplink, lambda: b"offline" in said() and said()[-1] == b"online")
    assert not listener.on("wearables/ann")  # the daemon may not be back yet

    if daemon_speaks:
        listener.publish("kinwatch/gateway/pi/status", "online", retain=True)
    pump_until(uplink, lambda: not backlog, now_s=0.0 if daemon_speaks else 10.0)
    listener.wait_for("wearables/ann", lambda heard: heard.payload == b"99")
    assert [int(heard.payload) for heard in listener.on("wearables/ann")] == list(range(40, 100))
    assert "the oldest 20 s were dropped; `buffer_min` keeps more" in caplog.text


@pytest.mark.parametrize(("topic", "is_allowed"), [("wearables/ann", True), ("pendant", False)])
def test_under_the_shipped_access_list(tmp_path, connect, backlog, caplog, topic, is_allowed):
    with GuardedBroker(tmp_path / "broker") as broker:
        uplink = connect(topic, port=broker.port, username="kinwatch", password=password_of("kinwatch"))
        backlog.add(SampleBatch(b"{}", 0.5))
        pump_until(uplink, lambda: not backlog)
    assert ("let this user write it in its access list" in caplog.text) is not is_allowed
