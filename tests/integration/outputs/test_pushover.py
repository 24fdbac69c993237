"""Pushover's receipts, against a mock of its documented API."""

import re
from itertools import pairwise

import pytest
from apprise.plugins.pushover import NotifyPushover

from kinwatch.domain.readings import AlarmCommand
from kinwatch.outputs.apprise import pushover as pushover_output
from kinwatch.outputs.wording import compose_test
from kinwatch.text.language import ENGLISH
from support.mosquitto import wait_until
from support.outputs import an_alarm, message_of
from support.sender import Sender

TABLE = '[[notify]]\nurl = "pover://userkey@apptoken{}"\n{}\n'


class Pushover:
    def __init__(self):
        self.messages = []
        self.receipts = {}
        self.is_down = False

    @property
    def ringing(self):
        return [key for key, each in list(self.receipts.items()) if not any(each.values())]

    def __call__(self, call):
        if self.is_down:
            return 503, {}
        if (call.form | call.query).get("token") != "apptoken":
            return 400, {"status": 0}
        if (call.method, call.path) == ("POST", "/1/messages.json"):
            return self._accept(call.form)
        receipt, cancel = re.fullmatch(r"/1/receipts/(\w+)(/cancel)?\.json", call.path).groups()
        if receipt not in self.receipts:
            return 404, {"status": 0}
        if cancel and call.method == "POST":
            self.receipts[receipt]["expired"] = 1
        return 200, {"status": 1, **self.receipts[receipt]}

    def _accept(self, message):
        if message["priority"] == "2" and not (
            int(message["retry"]) >= 30 and int(message["expire"]) <= 10800
        ):
            return 400, {"status": 0}
        self.messages.append(message)
        if message["priority"] != "2":
            return 200, {"status": 1}
        receipt = f"r{len(self.receipts)}"
        self.receipts[receipt] = {"acknowledged": 0, "expired": 0}
        return 200, {"status": 1, "receipt": receipt}


@pytest.fixture(autouse=True)
def pushover(web, monkeypatch):
    monkeypatch.setattr(NotifyPushover, "notify_url", f"http://{web.address}/1/messages.json")
    monkeypatch.setattr(pushover_output, "POLL_S", 0.02)
    monkeypatch.setattr(NotifyPushover, "request_rate_per_sec", 0)
    web.answer = Pushover()
    return web.answer


def test_alarms_ring_and_the_rest_does_not(host, pushover):
    phone = host.build(TABLE.format("", ""))
    for alarm in (
        an_alarm(),
        an_alarm("inactivity"),
        an_alarm(state="resolved"),
        an_alarm("abnormal_motion"),
    ):
        phone.send(message_of(alarm))
    phone.send(compose_test(0, None))
    sent = [(each["priority"], each.get("retry"), each.get("expire")) for each in pushover.messages]
    quiet = [("0", None, None), ("-1", None, None)]
    assert sent == [("2", "60", "3000"), ("2", "300", "3600"), *quiet, ("2", "60", "60")]
    assert not any("html" in each for each in pushover.messages)


def test_the_url_has_the_last_word(host, pushover):
    host.build(TABLE.format("/pixel?sound=siren&interval=30", "")).send(message_of(an_alarm()))
    host.build(TABLE.format("?priority=high", "")).send(message_of(an_alarm()))
    first, second = pushover.messages
    assert (first["device"], first["sound"], first["retry"], second["priority"]) == (
        "pixel",
        "siren",
        "30",
        "1",
    )


@pytest.mark.parametrize(
    ("keys", "by"), [("", ["pixel"]), ('name = "Tom"', ["Tom"]), ("acknowledge = false", [])]
)
def test_an_acknowledgement_reaches_the_daemon_even_after_a_restart(host, pushover, keys, by):
    host.build(TABLE.format("", keys)).send(message_of(an_alarm()))
    pushover.receipts["r0"] |= {"acknowledged": 1, "acknowledged_by_device": "pixel"}
    host.build(TABLE.format("", keys))
    host.start_tasks()
    wait_until(lambda: not host.memory, "the receipt to be forgotten")
    assert host.commands == [AlarmCommand("ann", "acknowledge", "a1", each) for each in by]


@pytest.mark.parametrize("state", ["acknowledged", None])
def test_the_ringing_stops_once_someone_else_has_taken_or_ended_it(host, pushover, caplog, state):
    host.states["a2"] = "raised"
    phone = host.build(TABLE.format("", ""))
    phone.send(message_of(an_alarm()))
    phone.send(message_of(an_alarm(id="a2")))
    pushover.is_down, host.states["a1"] = True, state
    host.start_tasks()
    wait_until(lambda: "HTTP 503" in caplog.text, "the warning")
    pushover.is_down = False
    wait_until(lambda: len(host.memory) == 1, "one receipt to be forgotten")
    assert (pushover.ringing, host.commands) == (["r1"], [])
    assert "apptoken" not in caplog.text


def test_a_repeat_rings_in_place_of_the_first_message(host, pushover):
    phone = host.build(TABLE.format("", ""))
    phone.send(message_of(an_alarm()))
    phone.send(message_of(an_alarm(), "repeat"))
    host.start_tasks()
    wait_until(lambda: len(host.memory) == 1, "the first receipt to be forgotten")
    assert pushover.ringing == ["r1"]


def test_a_receipt_that_pushover_has_forgotten_is_dropped(host, pushover):
    host.build(TABLE.format("", "")).send(message_of(an_alarm()))
    assert host.memory
    pushover.receipts.clear()
    host.start_tasks()
    wait_until(lambda: not host.memory, "the receipt to be forgotten")


@pytest.mark.parametrize(
    ("answer", "cause", "most"),
    [
        ((400, {"status": 0}), "HTTP 400", 10),
        ((429, {"status": 0}), "used up", 10),
        ((200, {"status": 0}), "did not accept", 10),
        ((200, "a hotel's login page"), "not Pushover's", 720),
        ((503, {}), "HTTP 503", 720),
    ],
)
def test_a_refusal_is_tried_rarely_and_a_failure_not_within_five_seconds(host, web, answer, cause, most):
    web.answer = lambda _: answer
    sender = Sender(host, TABLE.format("", ""))
    sender.add(an_alarm())
    sender.run(600 if most > 10 else 3600)
    assert 5 <= len(web.calls) <= most
    assert min(later - earlier for earlier, later in pairwise(sender.attempts_s)) >= 5
    assert cause in sender.cause


@pytest.mark.parametrize(
    ("refusal", "faults"), [((403, {"status": 0}), 1), ((429, {}, {"Retry-After": "300"}), 0)]
)
def test_refused_receipts_are_left_alone_until_a_new_emergency(host, web, pushover, refusal, faults):
    host.states |= {"a2": "raised", "a3": "raised"}
    phone = host.build(TABLE.format("", ""))
    phone.send(message_of(an_alarm()))
    phone.send(message_of(an_alarm(id="a2")))
    web.answer = lambda _: refusal
    host.start_tasks()
    wait_until(lambda: len(host.faults) > 10, "ten turns")
    assert [call.method for call in web.calls] == ["POST", "POST", "GET"]
    assert len({each for each in host.faults if each and "cannot hear" in ENGLISH.say(each)}) == faults
    web.answer = pushover
    phone.send(message_of(an_alarm(id="a3")))
    pushover.receipts["r2"]["acknowledged"] = 1
    wait_until(lambda: host.commands and host.faults[-1] is None, "the answer, and the end of the fault")


def test_a_bad_group_holds_back_no_phone(host, web, pushover):
    web.answer = lambda call: (400, {"status": 0}) if call.form["user"] == "gone" else pushover(call)
    sender = Sender(host, TABLE.format("/#gone/pixel", ""))
    sender.add(an_alarm())
    sender.run(100)
    assert [each["device"] for each in pushover.messages] == ["pixel"]
    assert len(host.memory) == 1
