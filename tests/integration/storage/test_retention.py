"""A wrong clock deletes nothing, and what has had its time goes even where no network gives the time."""

import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.domain.time import DAY_S, HOUR_S, Now
from kinwatch.outputs.apprise.ntfy import ButtonTokens
from kinwatch.storage.database import Transaction, reading
from kinwatch.storage.retention import Retention
from kinwatch.storage.store import Store
from support.buttons import button_home, press, send_command
from support.commands import call, done
from support.in_process_home import PIRS, InProcessHome
from support.outputs import Host, an_alarm

YEAR_S = 365 * DAY_S


def clock_ahead(by_s):
    return f"import time; true = time.time; time.time = lambda: true() + {by_s}"


def answered_call(listener, number=0):
    alarm = press(listener, number)
    send_command(listener, "resolve", alarm)
    listener.wait_for_alarm(id=alarm["id"], state="resolved")
    return alarm["id"]


def kept(files):
    with reading(files.state_dir / "kinwatch.db") as store:
        return {each.id for each in store.changes()} | set(files.state_dir.glob("recordings/*/*"))


@pytest.mark.parametrize("errors_s", [(0, 2 * YEAR_S), (-20 * YEAR_S, 0)], ids=["ahead", "was behind"])
def test_a_start_with_the_clock_years_out_deletes_nothing(make_daemon, listener, errors_s):
    daemon = make_daemon(button_home() + PIRS).start(prelude=clock_ahead(errors_s[0]))
    alarm_id = answered_call(listener)
    daemon.stop()
    before = kept(daemon)
    assert before > {alarm_id}
    for _ in range(2):  # the second has the first's word for the time
        daemon.start(prelude=clock_ahead(errors_s[1]))
        done(call(daemon, "reload"))
        daemon.stop()
    assert kept(daemon) >= before


def test_nor_does_the_first_start_after_an_upgrade(make_daemon):
    daemon = make_daemon("history_days = 3650\n" + button_home())
    daemon.state_dir.mkdir()
    shutil.copy(Path(__file__).parents[2] / "fixtures/store-0.1.0.db", daemon.state_dir / "kinwatch.db")
    before = kept(daemon)
    daemon.start(prelude=clock_ahead(20 * YEAR_S)).stop()
    assert kept(daemon) >= before


def test_history_and_recordings_go_once_it_has_run_for_that_long(tmp_path, mosquitto):
    config = "history_days = 2\n" + button_home() + PIRS
    with InProcessHome(tmp_path, mosquitto, config) as home:
        old = answered_call(home.listener)
        home.live(DAY_S, 6 * HOUR_S, wearing=False, quiet=True)
        done(call(home.files, "export", "--out", tmp_path / "export"))
        first_page = min(tmp_path.glob("state/recordings/*/*"))
        home.live(2 * DAY_S, 6 * HOUR_S, wearing=False, quiet=True)
        recent = answered_call(home.listener, 1)
        home.live(1.5 * DAY_S, 6 * HOUR_S, wearing=False, quiet=True)
    assert kept(home.files) & {old, first_page, recent} == {recent}


@given(
    st.lists(st.tuples(st.integers(1, 40), st.sampled_from([0, 0, 0, 1, -1, 900, -900, 9000])), max_size=40)
)
def test_whatever_the_clock_does_a_record_lasts_its_time(tmp_path_factory, steps):
    folder, history_days = tmp_path_factory.getbasetemp() / "no folder", 3
    retention, now, written = Retention(Store(folder / "none"), folder), Now(0.0, 60 * YEAR_S), []
    for hours, jump_days in steps:
        retention.note(now, history_days, Transaction())
        written.append(now)
        now = Now(now.monotonic_s + hours * HOUR_S, now.wall_s + hours * HOUR_S + jump_days * DAY_S)
        expiry = retention.expiry(now, history_days)
        young = [each for each in written if now.monotonic_s - each.monotonic_s < history_days * DAY_S]
        assert not any(expiry.covers(each.wall_s) for each in young)
    if written:
        later = Now(now.monotonic_s + 4 * DAY_S, max(each.wall_s for each in written) + 4 * DAY_S)
        assert all(retention.expiry(later, history_days).covers(each.wall_s) for each in written)


def test_a_carers_token_outlasts_a_restart_with_the_clock_years_ahead(monkeypatch, tmp_path):
    host = Host(tmp_path)
    token = ButtonTokens(host).issue("d1", an_alarm(), "acknowledge")
    monkeypatch.setattr(time, "time", lambda: 90 * YEAR_S)
    ButtonTokens(host).redeem(token)
    assert [each.alarm_id for each in host.commands] == ["a1"]
