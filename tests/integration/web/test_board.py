"""The board's server. `make browser` tries its page."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import Future

import pytest
import requests
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kinwatch.config.file import parse_config
from kinwatch.domain.readings import AlarmCommand
from kinwatch.errors import InputError, refuse
from kinwatch.outputs.messages import alarm_message
from kinwatch.text.language import ENGLISH
from kinwatch.web import serving
from kinwatch.web.board import MAX_BODY_BYTES, make_app
from kinwatch.web.logins import MAX_SESSIONS, Logins, Throttle
from support.board import OURS, PASSWORD, BoardClient, board_table
from support.buttons import button_home, press
from support.mosquitto import free_port, wait_until
from support.outputs import an_alarm

ANSWER = {"action": "acknowledge", "resident": "ann", "id": "a1"}


def overview_of(*alarms):
    state = {"activity": "walking", "alarms": [alarm_message(alarm, None) for alarm in alarms]}
    answer = Future()
    answer.set_result({"connected": True, "residents": {"ann": state}})
    return lambda: answer


@pytest.fixture
def make_client(host, tmp_path):
    host.overview = overview_of(an_alarm())

    def make(**options):
        config = parse_config(button_home() + board_table(8470, **options), tmp_path / "kinwatch.toml")
        return make_app(config, config.board, Logins(config.board, host.memory, refuse), host).test_client()

    return make


@pytest.fixture
def client(make_client):
    return make_client()


def log_in(client, name="Sam", password=PASSWORD, address="10.0.0.1"):
    body, source = {"name": name, "password": password}, {"REMOTE_ADDR": address}
    return client.post("/api/login", json=body, headers=OURS, environ_base=source)


def test_a_carer_answers_an_alarm_and_stays_logged_in_through_a_reload_and_a_crash(make_daemon, listener):
    port = free_port()
    daemon = make_daemon(button_home(keys='ward = "East"') + board_table(port)).start()
    alarm, other = press(listener), press(listener, 1)
    staff = BoardClient(port).log_in()
    staff.post("answer", **ANSWER | {"id": alarm["id"]})
    assert listener.wait_for_alarm(id=alarm["id"], state="acknowledged")["by"] == "Sam"
    shown = [(each["id"], each["ward"], each["by"]) for each in staff.get("/api/alarms").json()["alarms"]]
    assert shown == [(other["id"], "East", None), (alarm["id"], "East", "Sam")]

    def wards():
        try:
            return staff.get("/api/alarms").json()["wards"]
        except requests.ConnectionError:
            return None

    daemon.configure(button_home(keys='ward = "West"') + board_table(port))
    assert daemon.command("reload").returncode == 0
    wait_until(lambda: wards() == ["West"], "the new config's board")
    daemon.kill()
    daemon.start()
    wait_until(wards, "the board")
    staff.post("answer", **ANSWER | {"id": alarm["id"], "action": "resolve"})
    listener.wait_for_alarm(id=alarm["id"], state="resolved")
    assert {each["state"] for each in listener.alarms(id=other["id"])} == {"raised"}
    assert daemon.stop() == 0
    assert PASSWORD not in daemon.log
    assert "Traceback" not in daemon.log


def test_nothing_is_shown_or_done_without_a_login(client, host):
    for token in (None, "", "0" * 43, "é"):
        if token is not None:
            client.set_cookie("kinwatch-8470", token)
        assert client.get("/api/alarms").status_code == 401
        assert client.post("/api/answer", json=ANSWER, headers=OURS).status_code == 401
    assert "Ann" not in client.get("/").text
    assert client.get("/page/../app.py").status_code == 404
    assert host.commands == []


def test_a_name_may_be_typed_as_a_phone_does_and_a_password_may_not(client, host):
    refusals = [log_in(client, "Sam", PASSWORD.upper()), log_in(client, "Kim"), log_in(client, "Kim", "")]
    assert len({(each.status_code, each.text) for each in refusals}) == 1
    assert refusals[0].status_code == 401
    cookie = log_in(client, " sam ", PASSWORD.replace("ö", "o\N{COMBINING DIAERESIS}")).headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
    client.post("/api/answer", json=ANSWER, headers=OURS)
    assert host.commands == [AlarmCommand("ann", "acknowledge", "a1", "Sam")]


@pytest.mark.parametrize("route", ["answer", "login", "logout"])
@pytest.mark.parametrize(
    "headers", [{}, OURS | {"Sec-Fetch-Site": "cross-site"}, OURS | {"Sec-Fetch-Site": "same-site"}]
)
def test_a_request_from_another_page_is_refused(client, host, route, headers):
    log_in(client)
    assert client.post(f"/api/{route}", json=ANSWER, headers=headers).status_code == 403
    assert not [name for name, _ in client.options(f"/api/{route}").headers if "Access-Control" in name]
    assert (client.get("/api/alarms").status_code, host.commands) == (200, [])


def test_a_session_ends_with_a_logout_a_new_password_a_removed_login_or_its_time(
    client, make_client, host, monkeypatch
):
    def status_with(**options):
        later = make_client(**options)
        later.set_cookie("kinwatch-8470", token)
        return later.get("/api/alarms").status_code

    log_in(client)
    token, next_week_s = client.get_cookie("kinwatch-8470").value, time.time() + 7 * 86400 + 1
    assert token not in json.dumps(host.memory)
    assert [status_with(), status_with(password="another password"), status_with(name="Kim")] == [
        200,
        401,
        401,
    ]
    with monkeypatch.context() as next_week:
        next_week.setattr(time, "time", lambda: next_week_s)
        assert status_with() == 401
    client.post("/api/logout", headers=OURS)
    assert status_with() == 401


def test_sessions_do_not_pile_up(client, host):
    for _ in range(MAX_SESSIONS + 3):
        log_in(client)
    assert (len(host.memory), client.get("/api/alarms").status_code) == (MAX_SESSIONS, 200)


def test_guessing_is_throttled_and_one_address_locks_nobody_else_out(client):
    assert [log_in(client, password="wrong").status_code for _ in range(30)] == [401] * 5 + [429] * 25
    refusal = log_in(client)
    assert (refusal.status_code, 0 < int(refusal.headers["Retry-After"]) <= 30) == (429, True)
    assert log_in(client, address="10.0.0.2").status_code == 200
    spread = [log_in(client, password="wrong", address=f"10.0.1.{each}").status_code for each in range(20)]
    assert spread[-1] == 429
    assert client.get("/api/alarms").status_code == 200


def test_a_throttle_lets_one_more_through_in_each_period(monkeypatch):
    now_s, passed = 0, []
    monkeypatch.setattr("kinwatch.system.clock.monotonic_s", lambda: now_s)
    throttle = Throttle(3, every_s=10)
    for now_s in range(31):
        if not throttle.wait_s("key"):
            throttle.note_failure("key")
            passed.append(now_s)
    assert passed == [0, 1, 2, 10, 20, 30]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.binary()
    | st.sampled_from([b"[" * 4000, json.dumps(ANSWER | {"action": "cancel"}), '{"id": "\\ud800"}'])
)
def test_a_body_that_is_no_answer_does_nothing(client, host, body):
    log_in(client)
    assert (client.post("/api/answer", data=body, headers=OURS).status_code, host.commands) == (400, [])


def test_it_lists_what_needs_someone_first_and_tells_of_no_suspicion_or_activity(client, host):
    host.overview = overview_of(
        an_alarm("battery_low", id="battery"),
        an_alarm(state="acknowledged", id="taken"),
        an_alarm("fall", "suspected"),
        an_alarm("inactivity", id="silence", last_activity_wall_s=1.7e9),
        an_alarm(id="press"),
    )
    log_in(client)
    view = client.get("/api/alarms")
    assert [each["id"] for each in view.json["alarms"]] == ["press", "silence", "taken", "battery"]
    assert "walking" not in view.text
    assert "last_activity" not in view.text


def test_a_stuck_engine_is_an_error_and_is_asked_only_once(client, host, monkeypatch):
    monkeypatch.setattr(serving, "_TIMEOUT_S", 0.01)
    asked = []
    host.overview = lambda: asked.append(Future()) or asked[-1]
    log_in(client)
    assert client.get("/api/alarms").status_code == 503
    assert client.post("/api/answer", json=ANSWER, headers=OURS).status_code == 503
    assert (len(asked), host.commands) == (1, [])


def test_a_taken_port_is_a_fault_until_it_is_free(host, monkeypatch):
    monkeypatch.setattr(serving, "_HANDOVER_S", 0)
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        host.build(board_table(port))
        host.start_tasks()
        assert f"port {port}" in ENGLISH.say(wait_until(lambda: host.faults, "the fault")[0])
    wait_until(lambda: host.faults[-1] is None, "its end")
    assert BoardClient(port).get("/").status_code == 200


def test_a_large_request_is_refused_unread_and_idle_ones_hold_nobody_up(host):
    def send(text):
        link = socket.create_connection(("127.0.0.1", port), timeout=30)
        link.sendall(text.encode())
        return link

    host.build(board_table(port := free_port()))
    host.start_tasks()
    staff = BoardClient(port)
    idle = [send("POST /api/login HTTP/1.1\r\nContent-Length: 100\r\n\r\n") for _ in range(10)]
    with send(f"POST /api/login HTTP/1.1\r\nContent-Length: {MAX_BODY_BYTES + 1}\r\n\r\n") as link:
        assert b" 413 " in link.recv(100)
    assert staff.get("/").status_code == 200
    for link in idle:
        link.close()


@pytest.mark.parametrize("has_proxy", [False, True])
def test_forwarded_headers_are_believed_only_from_the_proxy(host, has_proxy):
    host.build(board_table(port := free_port(), 'proxy = "127.0.0.1"' if has_proxy else ""))
    host.start_tasks()
    staff = BoardClient(port)
    for _ in range(5):
        staff.post("login", {"X-Forwarded-For": "10.0.0.1"}, name="Sam", password="wrong")
    forwarded = {"X-Forwarded-For": "10.0.0.2", "X-Forwarded-Proto": "https"}
    answer = staff.post("login", forwarded, name="Sam", password=PASSWORD)
    is_secure = "Secure" in answer.headers.get("Set-Cookie", "")
    assert (answer.status_code, is_secure) == ((200, True) if has_proxy else (429, False))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("[board]\n", "needs a login"),
        (board_table(8470, password="hunter2"), r"board.logins\[0\].password` must have 10"),
        (board_table(8470, 'host = ""'), "`host` must be an IP address"),
        (board_table(8470) + "[[board.logins]]\nname = 'SAM'\npassword = 'hunter2'\n", "2 logins are named"),
    ],
)
def test_a_bad_table_is_refused(host, table, words):
    with pytest.raises(InputError, match=words) as caught:
        host.build(table)
    assert "hunter2" not in str(caught.value)


def test_a_missing_extra_is_named(host, monkeypatch):
    monkeypatch.delitem(sys.modules, "kinwatch.web.board", raising=False)
    monkeypatch.setitem(sys.modules, "waitress", None)
    with pytest.raises(InputError, match=r"\[board\] needs the `board` extra"):
        host.build(board_table(8470))


def test_nothing_of_it_is_loaded_or_opened_by_default(tmp_path):
    script = (
        "import sys, pathlib, kinwatch.service.daemon as d, kinwatch.config.file as c\n"
        "path = pathlib.Path(sys.argv[2])\n"
        "daemon = d.Daemon(c.parse_config(sys.argv[1], path), config_path=path)\n"
        "assert not {'flask', 'waitress', 'prometheus_client'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, button_home(), tmp_path / "kinwatch.toml"], check=True)
    config = parse_config(button_home() + board_table(1) + "[metrics]\n", tmp_path / "kinwatch.toml")
    assert config.board.host == config.metrics.host == "127.0.0.1"
