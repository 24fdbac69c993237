"""`make browser`: the board in Chromium, with the real daemon and broker. It leaves screenshots."""

import json
import re
import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from support.board import PASSWORD, board_table, wait_for_port
from support.buttons import button_home, press, send_command
from support.mosquitto import free_port
from support.outputs import Web
from system.platforms.cache import require

MARKUP = '<img src=x onerror=alert(1)> Zoë & "Co" ' + "W" * 60
WARD = "West <b>&</b> #2"
HOMES = (
    button_home("ann", keys='ward = "East"\naddress = "Room 12"')
    + button_home("bob", keys=f"ward = '{WARD}'").replace('"Bob"', json.dumps(MARKUP))
    + button_home("cy")
)
PHONE = {"width": 320, "height": 640}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    require("chromium", remedy="on Debian, run: apt-get install chromium")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        arguments = [only_loopback, "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def daemon(make_daemon, listener, port):
    daemon = make_daemon(HOMES + board_table(port)).start()
    wait_for_port(port)
    return daemon


@pytest.fixture
def page(browser, daemon, port):
    errors = []
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        page.goto(f"http://127.0.0.1:{port}/")
        yield page
    assert errors == []


def log_in(page, password=PASSWORD):
    page.get_by_label("Name").fill("sam")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    if password == PASSWORD:
        expect(page.get_by_role("button", name="Log out Sam")).to_be_visible()


def test_a_carer_logs_in_takes_an_alarm_resolves_it_and_logs_out(page, listener, tmp_path):
    alarm, cards = press(listener), page.get_by_role("listitem")
    log_in(page, "wrong")
    expect(page.get_by_text("The name or the password is wrong.")).to_be_visible()
    assert "Ann" not in page.content()
    page.screenshot(path=tmp_path / "login.png")
    log_in(page)
    expect(cards).to_contain_text(["Ann has called for help"])
    expect(page).to_have_title("(1) kinwatch")
    cards.get_by_role("button", name="Acknowledge").click()
    assert listener.wait_for_alarm(id=alarm["id"], state="acknowledged")["by"] == "Sam"

    page.once("dialog", lambda question: question.dismiss())
    cards.get_by_role("button", name="Resolve").click()
    press(listener, 1)
    expect(cards).to_contain_text(["raised", "taken by Sam"])
    assert not listener.alarms(state="resolved")
    page.once("dialog", lambda question: question.accept())
    cards.get_by_role("button", name="Resolve").click()
    listener.wait_for_alarm(id=alarm["id"], state="resolved")
    expect(cards).to_have_count(1)

    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_have_value("")
    expect(page.get_by_label("Password")).to_be_visible()
    assert "Ann" not in page.content()


def test_names_stay_text_fit_a_phone_and_are_filtered_by_ward(page, listener, tmp_path):
    log_in(page)
    expect(page.get_by_text("No open alarms.")).to_be_visible()
    alarms, cards = [press(listener, 0, each) for each in ("ann", "bob", "cy")], page.get_by_role("listitem")
    send_command(listener, "acknowledge", alarms[2], by="<script>alert(2)</script>")
    expect(cards).to_contain_text(["Room 12, East", MARKUP, "<script>alert(2)</script>"])
    assert page.locator("body :is(img, b, script)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for button in cards.get_by_role("button").all():
        expect(button).to_be_enabled()
        assert button.bounding_box()["height"] >= 44
    page.screenshot(path=tmp_path / "phone.png", full_page=True)

    page.get_by_label("Ward").select_option(WARD)
    page.reload()
    expect(page.get_by_label("Ward")).to_have_value(WARD)
    expect(cards).to_contain_text([MARKUP, "Cy has"])  # who has no ward is everyone's
    expect(page.get_by_text("2 open alarms. 1 unanswered in other wards.")).to_be_visible()
    page.goto(page.url.partition("?")[0] + "?ward=Renamed")
    expect(cards).to_have_count(3)
    page.set_viewport_size({"width": 1100, "height": 620})
    page.emulate_media(color_scheme="dark")
    expect(cards.get_by_role("button").last).to_be_enabled()
    page.screenshot(path=tmp_path / "wall.png")


def test_a_button_that_has_just_moved_cannot_be_pressed(page, listener):
    first, _ = press(listener), press(listener, 0, "cy")
    log_in(page)
    button = page.get_by_role("listitem").filter(has_text="Cy has").get_by_role("button")
    expect(button).to_be_enabled()
    button.evaluate(
        """button => { window.wasDisabled = new Promise(tell =>
            new MutationObserver(() => tell(button.disabled)).observe(button.closest("ul"), {childList: true})
           ) }"""
    )
    send_command(listener, "resolve", first)
    assert page.evaluate("wasDisabled")
    expect(button).to_be_enabled()


def test_it_makes_plain_when_it_has_lost_the_daemon_or_the_broker(
    page, daemon, mosquitto, listener, tmp_path
):
    log_in(page)
    warning, quiet = page.locator("#warning"), page.get_by_text("No open alarms.")
    expect(quiet).to_be_visible()
    daemon.process.send_signal(signal.SIGSTOP)
    expect(warning).to_contain_text("NOT LIVE")
    expect(quiet).to_be_hidden()
    daemon.process.send_signal(signal.SIGCONT)
    expect(warning).to_be_hidden()

    press(listener)
    button = page.get_by_role("button", name="Acknowledge")
    expect(button).to_be_enabled()
    daemon.kill()
    expect(page).to_have_title(re.compile("NOT LIVE"))
    expect(warning).to_be_in_viewport()
    expect(button).to_be_disabled()
    page.screenshot(path=tmp_path / "lost.png")
    daemon.start()
    expect(button).to_be_enabled()  # with no new login
    mosquitto.stop()
    expect(warning).to_contain_text("NOT WATCHING")
    page.context.clear_cookies()  # as at the end of `session_days`
    expect(warning).to_contain_text("This login has ended")


def test_another_page_on_the_same_host_cannot_answer(page, listener, port):
    alarm = press(listener)
    log_in(page)
    answer = json.dumps({"action": "resolve", "resident": "ann", "id": alarm["id"]})
    with Web() as web:
        other = page.context.new_page()
        other.goto(f"http://{web.address}/")
        other.evaluate(
            """([url, body]) => Promise.allSettled([{mode: "no-cors"}, {headers: {"X-Kinwatch": "board"}}]
                 .map(way => fetch(url, {method: "POST", credentials: "include", body, ...way})))""",
            [f"http://127.0.0.1:{port}/api/answer", answer],
        )
    page.get_by_role("button", name="Acknowledge").click()
    listener.wait_for_alarm(id=alarm["id"], state="acknowledged")
