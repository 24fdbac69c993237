"""Whatever else fails, an emergency reaches the broker and every destination that works."""

import ctypes
import os
import resource
import sqlite3
import sys
from contextlib import closing

import pytest

from support.buttons import button_home, press, send_command, wait_for_state
from support.commands import call, done
from support.mosquitto import wait_until
from support.phone import Phone

on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="it limits the daemon in ways that only Linux has"
)


@pytest.fixture
def phone():
    with Phone() as phone:
        yield phone


def heed_permissions():
    """Root ignores a folder's permissions, unless it gives that up."""
    drop_from_bounding_set, override_permissions = 24, 1
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0) == 0


def saved_states(daemon):
    with closing(sqlite3.connect(f"file:{daemon.state_dir}/kinwatch.db?mode=ro", uri=True)) as store:
        return store.execute("SELECT alarm_id, state FROM changes").fetchall()


@on_linux
def test_with_a_full_disk_alarms_go_out_and_are_saved_once_there_is_room(make_daemon, listener, phone):
    daemon = make_daemon(button_home() + phone.table()).start()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    alarms = [press(listener, number) for number in range(3)]
    phone.wait_for("called for help", 3)
    fault = listener.wait_for_alarm(kind="monitor_fault", state="raised")
    assert "cannot save" in fault["reason"]
    assert saved_states(daemon) == []

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    listener.wait_for_alarm(id=fault["id"], state="resolved")
    daemon.kill()
    assert {(alarm["id"], "raised") for alarm in alarms} <= set(saved_states(daemon))


@on_linux
def test_with_a_read_only_folder_it_still_remembers_and_raises_and_later_obeys(make_daemon, listener, phone):
    daemon = make_daemon(button_home() + phone.table()).start()
    earlier = press(listener, 0)
    daemon.kill()  # which leaves that alarm in SQLite's log, and not yet in the main file
    for path in (*daemon.state_dir.iterdir(), daemon.state_dir):
        path.chmod(path.stat().st_mode & 0o500)

    since = len(listener.heard)
    daemon.start(preexec_fn=heed_permissions)
    assert earlier["id"] in [alarm["id"] for alarm in wait_for_state(listener, since=since)["alarms"]]
    later = press(listener, 1)
    wait_until(lambda: later["id"] in [each.alarm_id for each in phone.received], "the phone to be told")
    assert "cannot save" in listener.wait_for_alarm(kind="monitor_fault")["reason"]
    assert call(daemon, "status").exit_code == 1

    for path in (daemon.state_dir, *daemon.state_dir.iterdir()):
        path.chmod(path.stat().st_mode | 0o200)
    daemon.wait_for_log("Commands reach this daemon again")
    assert "acknowledged" in done(call(daemon, "ack", later["id"]))
    wait_until(lambda: (later["id"], "acknowledged") in saved_states(daemon), "the store to be written")


def test_a_commit_that_stalls_holds_no_alarm_back(make_daemon, listener, phone):
    daemon = make_daemon(button_home() + phone.table()).start()
    with closing(sqlite3.connect(daemon.state_dir / "kinwatch.db")) as intruder:
        intruder.execute("BEGIN IMMEDIATE")
        alarm = press(listener)
        phone.wait_for("called for help")
        assert "Cannot write" not in daemon.log  # so the commit has not given up yet
    wait_until(lambda: (alarm["id"], "raised") in saved_states(daemon), "the commit to go through")


def test_a_damaged_store_is_set_aside_and_reported(make_daemon, listener):
    daemon = make_daemon(button_home())
    daemon.state_dir.mkdir()
    (daemon.state_dir / "kinwatch.db").write_bytes(b"what the card made of it" * 500)
    daemon.start()
    assert "damaged" in listener.wait_for_alarm(kind="monitor_fault", state="raised")["reason"]
    alarm = press(listener)
    (aside,) = daemon.state_dir.glob("kinwatch.db.damaged-*")
    assert aside.read_bytes() == b"what the card made of it" * 500
    wait_until(lambda: (alarm["id"], "raised") in saved_states(daemon), "the new store to be used")


def test_a_damaged_history_costs_neither_an_open_alarm_nor_the_mode(make_daemon, listener):
    daemon = make_daemon(button_home()).start()
    listener.publish("kinwatch/ann/command", {"action": "mode", "mode": "away"})
    ended, still_open = press(listener, 0), press(listener, 1)
    send_command(listener, "resolve", ended)
    listener.wait_for_alarm(state="resolved")
    daemon.stop()
    path = daemon.state_dir / "kinwatch.db"
    with closing(sqlite3.connect(path)) as store:
        (page,) = store.execute("SELECT rootpage FROM sqlite_master WHERE name = 'changes'").fetchone()
        (size,) = store.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    since = len(listener.heard)
    daemon.start()
    state = wait_for_state(listener, lambda state: "monitor_fault" in str(state["alarms"]), since=since)
    assert (state["mode"], [each for each in state["alarms"] if each["kind"] == "sos"]) == (
        "away",
        [still_open],
    )
    wait_until(lambda: (still_open["id"], "raised") in saved_states(daemon), "the new store to hold it")


def test_a_store_of_a_newer_version_is_left_untouched_and_the_home_is_watched(make_daemon, listener):
    daemon = make_daemon(button_home())
    daemon.state_dir.mkdir()
    with closing(sqlite3.connect(daemon.state_dir / "kinwatch.db")) as store:
        store.executescript("PRAGMA journal_mode = WAL; PRAGMA user_version = 999; CREATE TABLE future (x)")
    before = {path: path.read_bytes() for path in daemon.state_dir.glob("kinwatch.db*")}
    daemon.start()
    listener.wait_for_alarm(kind="monitor_fault")
    assert "newer kinwatch" in done(call(daemon, "status"))
    press(listener)
    daemon.stop()
    assert daemon.command("alarms").returncode == 2  # which is how the installer knows
    refused = daemon.command("erase", "--yes")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "newer kinwatch" in refused.stderr
    assert {path: path.read_bytes() for path in daemon.state_dir.glob("kinwatch.db*")} == before


def test_a_destination_that_hangs_holds_up_no_other_and_is_a_fault(make_daemon, listener, phone):
    with Phone("hangs") as stuck:
        tables = stuck.table('name = "stuck"\nfault_after_min = 0.01') + phone.table()
        make_daemon(button_home() + tables).start()
        press(listener, 0)
        press(listener, 1)
        phone.wait_for("called for help", 2)
        assert "deliver alarms to stuck" in phone.wait_for("has a fault").body


def test_a_failing_tier_is_passed_over_and_told_all_in_order_later(make_daemon, listener, phone):
    with Phone("fails") as first:
        make_daemon(
            button_home() + first.table("fault_after_min = 0") + phone.table("delay_min = 60")
        ).start()
        alarm = press(listener)
        phone.wait_for("called for help")
        fault = listener.wait_for_alarm(kind="monitor_fault", state="raised")
        send_command(listener, "acknowledge", alarm, by="Sam")
        send_command(listener, "resolve", alarm, by="Sam")
        phone.wait_for("Resolved by Sam")

        first.behaviour = "works"
        first.wait_for("Resolved by Sam")
        states = [each.state for each in first.received if each.alarm_id == alarm["id"]]
        assert states == ["raised", "acknowledged", "resolved"]
        listener.wait_for_alarm(id=fault["id"], state="resolved")
