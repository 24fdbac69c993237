"""The real daemon's heartbeat stops, for whole intervals, when it could not raise or deliver an alarm."""

import time

import pytest

from support.buttons import button_home, press
from support.mosquitto import free_port, wait_until
from support.outputs import Web

MOTION = '[[residents.sensors]]\nname = "hall"\nkind = "motion"\nroom = "hall"\ntopic = "zigbee2mqtt/hall"\n'


@pytest.fixture
def web():
    with Web() as web:
        yield web


def assert_silent(web):
    count = len(web.calls)
    time.sleep(1.6)
    assert len(web.calls) == count


def test_the_real_daemons_stops_without_the_broker_and_when_it_cannot_deliver(make_daemon, mosquitto, web):
    heartbeat = f'[heartbeat]\nurl = "http://{web.address}/s3cret"\ninterval_s = 1\n'
    dead_phone = f'[[notify]]\nurl = "json://127.0.0.1:{free_port()}/"\nfault_after_min = 0\n'
    daemon = make_daemon(button_home() + MOTION + heartbeat + dead_phone).start()
    wait_until(lambda: web.calls, "a heartbeat")
    since = len(daemon.log)
    mosquitto.stop()
    daemon.wait_for_log("kinwatch is blind", since)
    assert_silent(web)
    since = len(daemon.log)
    mosquitto.start()
    daemon.wait_for_log("The heartbeat is getting out again", since)
    press(mosquitto.listen())
    daemon.wait_for_log("No heartbeat is getting out: kinwatch cannot deliver", since)
    assert_silent(web)
    assert "s3cret" not in daemon.log
