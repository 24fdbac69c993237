"""The heartbeat's silence must mean something."""

from dataclasses import replace

import pytest

from support.buttons import button_home, press
from support.mosquitto import wait_until
from support.outputs import Web


def table(web, interval_s):
    return f'[heartbeat]\nurl = "http://{web.address}/s3cret"\ninterval_s = {interval_s}\n'


@pytest.mark.parametrize("part", ["progressing", "seeing", "delivering"])
def test_it_needs_every_part_of_health_and_then_keeps_its_interval(host, web, part):
    well = host.current_health
    host.current_health = replace(well, **{part: False})
    host.build(table(web, 60))
    host.run_tasks(120)
    assert web.calls == []
    host.current_health = well
    host.run_tasks(40)
    assert [(call.method, call.path, call.body) for call in web.calls] == [("GET", "/s3cret", b"")]
    host.run_tasks(40)
    assert len(web.calls) == 2


def test_a_failed_beat_is_tried_again_soon_and_logged_once(host, web, caplog):
    web.answer = lambda _: (500, {})
    host.build(table(web, 3600))
    host.run_tasks(60)
    assert len(web.calls) >= 3
    assert caplog.text.count("HTTP 500") == 1


@pytest.mark.parametrize("answer", [(404, {}), (503, {}, {"Retry-After": "300"})])
def test_a_refused_beat_is_not_tried_again_soon(host, web, answer):
    web.answer = lambda _: answer
    host.build(table(web, 60))
    host.run_tasks(40)
    assert len(web.calls) == 1


def test_a_home_of_buttons_has_a_heartbeat(make_daemon, listener):
    with Web() as web:
        daemon = make_daemon(button_home() + f'[heartbeat]\nurl = "http://{web.address}/"\n').start()
        press(listener)
        wait_until(lambda: web.calls, "a heartbeat", 6)
        assert "NO DEVICE" not in daemon.command("status").stdout
