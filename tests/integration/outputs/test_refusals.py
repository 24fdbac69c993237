"""A service that asks for time gets it, and one that refuses is not hammered. Neither loses an alarm."""

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.pushover import NotifyPushover
from hypothesis import given, settings
from hypothesis import strategies as st
from requests import Response

from kinwatch.outputs.http import RefusedError
from support.outputs import an_alarm
from support.sender import Sender

WEBHOOK = '[[webhook]]\nurl = "http://{}/"\nsecret = "whsec_' + "A" * 32 + '"\n'
URLS = ["json://{}/", "ntfy://{}/topic", "pover://user@token", f"discord://{'1' * 24}/{'t' * 64}"]
ACCEPTED = (200, {"status": 1})


@pytest.fixture(params=[WEBHOOK, *(f'[[notify]]\nurl = "{url}"\n' for url in URLS)], ids=["webhook", *URLS])
def sender(request, host, web, monkeypatch):
    for plugin in (NotifyDiscord, NotifyPushover):
        monkeypatch.setattr(plugin, "notify_url", f"http://{web.address}/1/messages.json")
        monkeypatch.setattr(plugin, "request_rate_per_sec", 0)
    monkeypatch.setattr("kinwatch.outputs.apprise.service._LONGEST_THROTTLE_S", 0)
    return Sender(host, request.param.format(web.address))


@pytest.mark.parametrize(
    ("status", "headers", "wait_s"),
    [
        (429, {"Retry-After": "120"}, 120),
        (503, {"Retry-After": "Sun, 06 Nov 1994 08:51:00 GMT", "Date": "Sun, 06 Nov 1994 08:49:00 GMT"}, 120),
        (429, {"Retry-After": "31536000"}, 600),
    ],
)
def test_every_message_waits_as_long_as_asked_within_a_bound(sender, web, status, headers, wait_s):
    web.answer = lambda _: (status, {}, headers) if sender.now_s < wait_s else ACCEPTED
    sender.add(an_alarm())
    sender.add(an_alarm("battery_low", id="a2"))
    sender.add(an_alarm(id="a3"), "repeat")
    sender.run(wait_s + 1)
    assert sender.attempts_s == [0, wait_s, wait_s, wait_s]
    assert (len(web.calls), len(sender.outbox)) == (4, 0)


@pytest.mark.parametrize("refusal", [(429, {}, {"Retry-After": "500"}), (429, {}), (401, {})])
def test_a_new_emergency_is_tried_at_once(sender, web, refusal):
    web.answer = lambda _: refusal
    for number in range(10):
        sender.add(an_alarm("battery_low", id=f"b{number}"))
    sender.run(460)
    web.answer = lambda _: ACCEPTED
    sender.add(an_alarm())
    sender.run(1)
    assert "a1" not in [entry.subject for entry in sender.outbox.entries]


def test_a_long_queue_is_refused_rarely_and_arrives_once_that_ends(sender, web):
    web.answer = lambda _: (401, {})
    sender.add(an_alarm())
    for number in range(30):
        sender.add(an_alarm("battery_low", id=f"b{number}"))
    sender.run(3600)
    assert len(web.calls) <= 20
    assert "refused access" in sender.cause
    web.answer = lambda _: ACCEPTED
    sender.run(601)
    assert not sender.outbox


def test_one_message_that_is_always_refused_hardly_delays_the_rest(host, web):
    web.answer = lambda call: (400, {}) if call.json["data"]["id"] == "a1" else ACCEPTED
    sender = Sender(host, WEBHOOK.format(web.address))
    sender.add(an_alarm())
    sender.run(2200)
    sender.add(an_alarm("battery_low", id="a2"))
    sender.run(31)
    assert [entry.subject for entry in sender.outbox.entries] == ["a1"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    asked=st.text() | st.floats().map(str) | st.from_regex(r"\A\d\d Nov \d{1,20} 08:\d\d:00 [+-]\d{4}\Z"),
    date=st.sampled_from(["", "soon", "Sun Nov  6 08:49:37 1994"]),
)
def test_whatever_is_in_the_header_the_wait_is_bounded(asked, date):
    response = Response()
    response.status_code = 429
    response.headers.update({"Retry-After": asked, "Date": date})
    assert 0 < RefusedError(response).pause_s(10_000) <= 600
