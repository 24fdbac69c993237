"""The heartbeat's silence must mean something."""

import time
from dataclasses import replace

import pytest

from kinwatch.outputs import heartbeat
from support.buttons import button_home, press
from support.mosquitto import free_port, wait_until
from support.outputs import Web

MOTION = '[[residents.sensors]]\nname = "hall"\nkind = "motion"\nroom = "hall"\ntopic = "zigbee2mqtt/hall"\n'


def table(web, interval_s=1):
    return f'[heartbeat]\nurl = "http://{web.address}/s3cret"\ninterval_s = {interval_s}\n'


def assert_silent(web):
    count = len(web.calls)
    time.sleep(1.6)
    assert len(web.calls) == count


def test_the_real_daemons_stops_without_the_broker_and_when_it_cannot_deliver(make_daemon, mosquitto, web):
    dead_phone = f'[[notify]]\nurl = "json://127.0.0.1:{free_port()}/"\nfault_after_min = 0\n'
    daemon = make_daemon(button_home() + MOTION + table(web) + dead_phone).start()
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


@pytest.mark.parametrize("part", ["progressing", "seeing", "delivering"])
def test_it_needs_every_part_of_health_and_then_keeps_its_interval(host, web, monkeypatch, part):
    monkeypatch.setattr(heartbeat, "_RECHECK_S", 0.01)
    well = host.current_health
    host.current_health = replace(well, **{part: False})
    host.build(table(web, 60))
    host.start_tasks()
    time.sleep(0.2)
    assert web.calls == []
    host.current_health = well
    wait_until(lambda: web.calls, "a heartbeat")
    time.sleep(0.2)
    assert [(call.method, call.path, call.body) for call in web.calls] == [("GET", "/s3cret", b"")]


def test_a_failed_beat_is_tried_again_soon_and_logged_once(host, web, monkeypatch, caplog):
    monkeypatch.setattr(heartbeat, "_RECHECK_S", 0.01)
    monkeypatch.setattr(heartbeat, "_RETRY_S", 0.01)
    web.answer = lambda _: (500, {})
    host.build(table(web, 3600))
    host.start_tasks()
    wait_until(lambda: len(web.calls) >= 3, "the retries")
    assert caplog.text.count("HTTP 500") == 1


@pytest.mark.parametrize("answer", [(404, {}), (503, {}, {"Retry-After": "300"})])
def test_a_refused_beat_is_not_tried_again_soon(host, web, monkeypatch, answer):
    monkeypatch.setattr(heartbeat, "_RECHECK_S", 0.01)
    monkeypatch.setattr(heartbeat, "_RETRY_S", 0.01)
    web.answer = lambda _: answer
    host.build(table(web, 60))
    host.start_tasks()
    wait_until(lambda: web.calls, "a heartbeat")
    time.sleep(0.2)
    assert len(web.calls) == 1


def test_a_home_of_buttons_has_a_heartbeat(make_daemon, listener):
    with Web() as web:
        daemon = make_daemon(button_home() + f'[heartbeat]\nurl = "http://{web.address}/"\n').start()
        press(listener)
        wait_until(lambda: web.calls, "a heartbeat", 6)
        assert "NO DEVICE" not in daemon.verb("status").stdout
