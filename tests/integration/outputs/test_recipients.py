"""Everyone whom a URL names is reached, once, or the URL is refused."""

import socketserver
import threading

import pytest
import requests
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.telegram import NotifyTelegram
from apprise.plugins.twilio import NotifyTwilio

from kinwatch.errors import InputError
from kinwatch.outputs.destination import DeliveryError
from support.buttons import button_home, press
from support.mosquitto import wait_until
from support.outputs import an_alarm, message_of
from support.sender import Sender

TWILIO = f"twilio://AC{'a' * 32}:s3cret@+15005550006"
TELEGRAM = "tgram://123456789:s3cret"
MAIL = "mailto://me:s3cret@127.0.0.1{}?from=me@example.org&"


def notify(url):
    return f"[[notify]]\nurl = '{url}'\n"


@pytest.fixture(autouse=True)
def _stand_ins(web, monkeypatch):
    monkeypatch.setattr(NotifyTwilio, "notify_call_url", f"http://{web.address}/Calls.json")
    monkeypatch.setattr(NotifyTwilio, "notify_sms_url", f"http://{web.address}/Messages.json")
    monkeypatch.setattr(NotifyTwilio, "request_rate_per_sec", 0)
    monkeypatch.setattr(NotifyTelegram, "notify_url", f"http://{web.address}/bot")


class Mail(socketserver.StreamRequestHandler):
    """Enough of SMTP. It has no mailbox called `gone`."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb, answer = line[:4].upper(), b"250 ok"
            if verb == b"EHLO":
                answer = b"250-hello\r\n250 AUTH PLAIN"
            elif verb == b"AUTH":
                answer = self.server.login_answer
            elif verb == b"RCPT":
                address = line.decode().partition("<")[2].partition(">")[0]
                answer = b"550 no such mailbox" if address.startswith("gone") else answer
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                list(iter(self.rfile.readline, b".\r\n"))
                self.server.reached.append(address)
            self.wfile.write(answer + b"\r\n")


@pytest.fixture
def mail(monkeypatch):
    monkeypatch.setattr("socket.getfqdn", lambda: "pi.example.org")
    monkeypatch.setattr("apprise.plugins.email.NotifyEmail.request_rate_per_sec", 0)
    with socketserver.TCPServer(("127.0.0.1", 0), Mail) as server:
        server.reached, server.login_answer = [], b"235 welcome"
        server.url = MAIL.format(f":{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (f"{TWILIO}/+1555O123456?method=call", "recipient 1 of 1"),
        (f"{TWILIO}/+15551230001/+155512", "recipient 2 of 2"),
        (f"{TWILIO}/w:+15551230001?method=call", "recipient 1 of 1"),
        (f"{TWILIO}?method=call", "no number"),
        (TWILIO, "no number"),
        (TELEGRAM, "no chat id"),
        ("bark://127.0.0.1", "no recipient"),
        (f"{TELEGRAM}/1234/s3cret!", "recipient 2 of 2"),
        (MAIL.format("") + "to=s3cret.example.org", "recipient 1 of 1"),
        (MAIL.format("") + "to=tom@example.org,s3cret@example", "recipient 2 of 2"),
        (MAIL.format("") + "to=tom@example.org%20s3cret@example", "recipient 2 of 2"),
        (MAIL.format("") + "to=tom@example.org&cc=sue@example.org,s3cret", "recipient 3 of 3"),
        ("ntfy://127.0.0.1/tom/s3cret!", "recipient 2 of 2"),
        ("pover://user@token/pixel/s3cret!", "recipient 2 of 2"),
        ("signal://127.0.0.1/+15005550006/+15551230001/+1555", "recipient 2 of 2"),
        ("vonage://key:s3cret@+15005550006/+1555", "recipient 1 of 1"),
        ("clicksend://me:s3cret@+15551230001/+1555", "recipient 2 of 2"),
        ("sendgrid://s3cret:me@example.org/tom@example", "recipient 1 of 1"),
    ],
)
def test_a_recipient_who_would_get_nothing_is_refused_with_the_config(host, url, cause):
    with pytest.raises(InputError, match=rf"notify\[0\]\.url.*{cause}") as refusal:
        host.build(notify(url))
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("url", [f"join://{'a' * 32}", "wxpusher://UID_tom?token=AT_s3cret"])
def test_a_recipient_that_is_implied_or_oddly_placed_is_accepted(host, url):
    assert host.build(notify(url))  # which makes no request


def test_a_later_start_reaches_the_good_recipients_and_reports_the_mistyped_one(make_daemon, listener, web):
    def topics():
        return {call.json["topic"] for call in web.calls if b"EMERGENCY" in call.body}

    daemon = make_daemon(button_home()).start()
    daemon.stop()
    daemon.config.write_text(daemon.config.read_text() + notify(f"ntfy://{web.address}/tom/s3cret!/sue"))
    daemon.start()
    assert "s3cret" not in listener.wait_for_alarm(kind="monitor_fault")["reason"]
    press(listener)
    wait_until(lambda: topics() == {"tom", "sue"}, "both good recipients")


def test_a_plugin_that_skips_its_recipient_as_it_sends_has_failed(host, web, monkeypatch):
    monkeypatch.setattr(NotifyJSON, "send", lambda self, **_: self.logger.warning("skipped") or True)
    with pytest.raises(DeliveryError, match="did not send it"):
        host.build(notify(f"json://{web.address}/")).send(message_of(an_alarm()))


def test_a_warning_about_something_else_refuses_nobody(host, web):
    host.build(notify(f"bark://{web.address}/tom/sue?sound=nosuch")).send(message_of(an_alarm()))
    assert [call.json["device_key"] for call in web.calls] == ["tom", "sue"]


def test_a_comma_may_be_part_of_one_recipient(host, web):
    url = f"hassio://{web.address}/notify.phones:tom%2Csue?token=s3cret&batch=yes"
    host.build(notify(url)).send(message_of(an_alarm()))
    assert [call.path for call in web.calls] == ["/api/services/notify/phones"]


@pytest.mark.parametrize("recipients", [["@tom"], ["#carers", "@tom"]])
def test_rocket_chat_writes_to_a_user_after_a_login_by_password(host, web, monkeypatch, recipients):
    monkeypatch.setattr("apprise.plugins.rocketchat.NotifyRocketChat.request_rate_per_sec", 0)
    web.answer = lambda _: (200, {"status": "success", "data": {"authToken": "t", "userId": "u"}})
    host.build(notify(f"rocket://me:s3cret@{web.address}/{'/'.join(recipients)}")).send(
        message_of(an_alarm())
    )
    assert [call.json["channel"] for call in web.calls if "postMessage" in call.path] == recipients


def test_nothing_in_requests_is_replaced(host, web):
    host.build(notify(f"json://{web.address}/")).send(message_of(an_alarm()))
    assert {requests.Session.send.__module__, requests.post.__module__} == {
        "requests.sessions",
        "requests.api",
    }


def test_each_telegram_chat_is_written_to(host, web):
    host.build(notify(f"{TELEGRAM}/1234/-567")).send(message_of(an_alarm()))
    assert [call.json["chat_id"] for call in web.calls] == [1234, -567]


def test_a_slow_answer_rings_the_phone_once(host, web):
    web.answer = lambda _: threading.Event().wait(4.5) or (201, {})
    host.build(notify(f"{TWILIO}/+15551230001?method=call")).send(message_of(an_alarm()))
    assert [call.form["To"] for call in web.calls] == ["+15551230001"]


def test_a_call_that_may_have_been_placed_is_repeated_slowly(host, monkeypatch):
    def time_out(*_, **__):
        raise requests.ReadTimeout

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", time_out)
    sender = Sender(host, notify(f"{TWILIO}/+15551230001?method=call"))
    sender.add(an_alarm())
    sender.run(200)
    assert sender.attempts_s == [0, 60, 180]
    assert "may have rung" in sender.cause


def test_only_the_missing_piece_of_a_long_message_is_sent_again(host, web):
    web.answer = lambda _: (500 if len(web.calls) == 1 else 201, {})
    sender = Sender(host, notify(f"{TWILIO}/+15551230001"))
    sender.add(an_alarm(reason=" ".join(f"word{number}" for number in range(50))))
    sender.run(5)
    first, refused, again, *rest = (call.form["Body"] for call in web.calls)
    assert refused == again
    assert first not in (again, *rest)
    assert not sender.outbox


@pytest.mark.parametrize("status", [403, 500])
def test_one_bad_recipient_holds_back_nobody_and_gets_the_latest_once_repaired(host, web, status):
    def titles(topic):
        return [call.json["title"] for call in web.calls if call.json["topic"] == topic]

    web.answer = lambda call: (status if call.json["topic"] == "bad" else 200, {})
    sender = Sender(host, notify(f"ntfy://{web.address}/bad/good"))
    words = [
        (an_alarm(), "change"),
        (an_alarm(), "repeat"),
        (an_alarm("battery_low", id="a2"), "change"),
        (an_alarm(state="resolved", by="Tom"), "change"),
    ]
    for count, word in enumerate(words, 1):
        sender.add(*word)
        sender.run(1)
        assert len(titles("good")) == count
        sender.run(40)
    assert sender.cause.startswith("for recipient 1 of 2, ")
    good = titles("good")
    web.answer = lambda _: (200, {})
    web.calls.clear()
    sender.run(601)
    assert (titles("good"), sorted(titles("bad")), len(sender.outbox)) == ([], sorted(good[2:]), 0)


def test_the_real_daemon_remembers_across_a_restart_whom_it_has_reached(make_daemon, listener, web):
    def topics():
        return [call.json["topic"] for call in web.calls if call.method == "POST"]

    web.answer = lambda call: (500 if b'"bad"' in call.body else 200, {})
    daemon = make_daemon(button_home() + notify(f"ntfy://{web.address}/bad/good")).start()
    press(listener)
    wait_until(lambda: topics().count("bad") >= 2, "a retry")
    daemon.kill()
    tries = topics().count("bad")
    daemon.start()
    wait_until(lambda: topics().count("bad") >= tries + 2, "two more")
    assert topics().count("good") == 1


def test_a_refused_copy_holds_back_no_mail_and_repeats_none(host, mail):
    sender = Sender(
        host, notify(mail.url + 'to="Doe, Tom" <tom@example.org>&cc=gone@example.org,sue@example.org')
    )
    sender.add(an_alarm())
    sender.run(100)
    assert mail.reached == ["tom@example.org", "sue@example.org"]
    assert sender.cause == "for recipient 2 of 3, the mail server refused the address (SMTP 550); check `url`"
    assert sender.attempts_s == [0, 30, 90]


def test_mail_with_no_recipient_goes_to_its_sender(host, mail):
    host.build(notify(mail.url + "bcc=sue@example.org")).send(message_of(an_alarm()))
    assert mail.reached == ["me@example.org", "sue@example.org"]


@pytest.mark.parametrize(
    ("answer", "cause", "attempts"),
    [(b"535 s3cret", "refused the login", 1), (b"454 s3cret", "the login now", 4)],
)
def test_a_refused_mail_login_is_named(host, mail, answer, cause, attempts):
    mail.login_answer = answer
    sender = Sender(host, notify(mail.url + "to=tom@example.org"))
    sender.add(an_alarm())
    sender.run(10)
    assert cause in sender.cause
    assert "s3cret" not in sender.cause
    assert len(sender.attempts_s) == attempts
