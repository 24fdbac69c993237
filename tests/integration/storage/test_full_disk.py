"""What is raised on a disk that is really full outlives the daemon."""

import ctypes
import errno
import os
import random
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from kinwatch.domain.alarms import Alarm
from kinwatch.storage.database import Transaction, Writer, reading
from kinwatch.storage.reserve import Reserve
from kinwatch.storage.store import Store
from support.buttons import button_home, press, send_command, wait_for_state
from support.commands import call, done, listed
from support.mosquitto import wait_until
from support.phone import Phone


def alarm(number, state="raised", resident="ann", severity="emergency"):
    reason = random.Random(number).randbytes(30).hex()
    fields = {"resident": resident, "kind": "sos", "severity": severity, "wall_s": 1e9, "reason": reason}
    return Alarm(id=f"{resident}-{number}", state=state, **fields)


def history(path):
    with reading(path) as store:
        return [(each.id, each.state) for each in store.changes()]


class SmallDisk:
    """A tmpfs in the namespaces of the process `pid`."""

    def __init__(self, pid, folder):
        self._pid = pid
        self.folder = Path(f"/proc/{pid}/root{folder}")

    def enter(self):
        for kind in ("user", "mnt"):
            assert ctypes.CDLL(None).setns(os.open(f"/proc/{self._pid}/ns/{kind}", os.O_RDONLY), 0) == 0

    def fill(self):
        with (
            pytest.raises(OSError, match=os.strerror(errno.ENOSPC)),
            (self.folder / "junk").open("ab") as junk,
        ):
            junk.write(bytes(4_000_000))


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    script = 'unshare -rm sh -c \'mount -t tmpfs -o size=3m small "$0" && echo $$ && exec cat\' "$0"'
    with subprocess.Popen(
        ["sh", "-c", script, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        if not (pid := holder.stdout.readline()):
            pytest.skip("this user cannot mount a tmpfs")
        yield SmallDisk(int(pid), folder)


def test_an_sos_on_a_full_disk_outlives_kills_and_is_then_saved_once(make_daemon, listener, disk, tmp_path):
    def open_calls_after_a_kill():
        daemon.kill()
        disk.fill()
        since = len(listener.heard)
        daemon.start(preexec_fn=disk.enter)
        state = wait_for_state(listener, since=since)
        return [(each["id"], each["state"]) for each in state["alarms"] if each["kind"] == "sos"]

    with Phone("fails") as phone:
        daemon = make_daemon('state_dir = "../disk/state"\n' + button_home() + phone.table())
        daemon.start(preexec_fn=disk.enter)
        disk.fill()
        sos = press(listener)
        assert "cannot save" in listener.wait_for_alarm(kind="monitor_fault")["reason"]
        assert open_calls_after_a_kill() == [(sos["id"], "raised")]
        phone.behaviour = "works"
        assert phone.wait_for("called for help").alarm_id == sos["id"]

        send_command(listener, "acknowledge", sos)
        listener.wait_for_alarm(id=sos["id"], state="acknowledged")
        assert open_calls_after_a_kill() == [(sos["id"], "acknowledged")]

        (disk.folder / "junk").unlink()
        reserve = disk.folder / "state/kinwatch.db.reserve"
        wait_until(lambda: not any(reserve.read_bytes()), "the store to take the reserve in")
        daemon.stop()
    copy = tmp_path / "copy.db"
    copy.write_bytes((disk.folder / "state/kinwatch.db").read_bytes())
    assert [state for each, state in history(copy) if each == sos["id"]] == ["raised", "acknowledged"]


def test_a_record_that_the_store_has_taken_in_reopens_nothing(tmp_path):
    path = tmp_path / "kinwatch.db"
    mark = Reserve(path).write(Transaction([alarm(1)]))
    assert Store(path).open_alarms == [alarm(1)]
    with closing(Writer(path)) as writer:  # and the power fails before the reserve is blanked
        writer.write(Transaction([alarm(1), alarm(1, "resolved")], dict(mark)))
    assert Store(path).open_alarms == []


def test_the_commands_see_the_reserve_and_erase_takes_one_resident_out_of_it(make_daemon):
    daemon = make_daemon(button_home() + button_home("bob"))
    daemon.start().stop()
    reserve = Reserve(daemon.state_dir / "kinwatch.db")
    reserve.write(Transaction([alarm(1), alarm(2, resident="bob")]))
    assert [each["id"] for each in listed(daemon, "alarms")] == ["ann-1", "bob-2"]
    done(call(daemon, "erase", "--yes", "--resident", "bob"))
    assert not reserve.path.exists()
    assert history(daemon.state_dir / "kinwatch.db") == [("ann-1", "raised")]


def test_a_torn_record_leaves_the_one_before(tmp_path):
    reserve = Reserve(tmp_path / "kinwatch.db")
    reserve.prepare()
    reserve.write(Transaction([alarm(1)]))
    reserve.write(Transaction([alarm(1), alarm(2)]))
    with reserve.path.open("r+b") as file:
        file.seek(50)
        file.write(bytes(20))
    assert Store(tmp_path / "kinwatch.db").open_alarms == [alarm(1)]


def test_when_too_much_waits_the_emergencies_are_kept(tmp_path):
    notices = [alarm(number, severity="notice") for number in range(2, 9000)]
    learned = {("resident/ann", "bulk"): random.Random(0).randbytes(500_000)}
    Reserve(tmp_path / "kinwatch.db").write(Transaction([alarm(1), *notices], learned))
    assert alarm(1) in Store(tmp_path / "kinwatch.db").open_alarms


def test_an_sos_that_no_disk_would_take_comes_back_from_the_broker(make_daemon, mosquitto, listener):
    def open_calls_after_a_kill():
        daemon.kill()
        since = len(listener.heard)
        daemon.start()
        state = wait_for_state(listener, lambda each: "'sos'" in str(each["alarms"]), since=since)
        return [(each["id"], each["state"]) for each in state["alarms"] if each["kind"] == "sos"]

    unsaved = mosquitto.listen("kinwatch/ann/unsaved")
    with Phone("fails") as phone:
        daemon = make_daemon(button_home() + phone.table())
        store = daemon.state_dir / "kinwatch.db"
        store.mkdir(parents=True)  # so that even root cannot read it
        daemon.start()
        sos = press(listener)
        wait_until(lambda: unsaved.heard, "the broker to have it")
        assert open_calls_after_a_kill() == [(sos["id"], "raised")]
        phone.behaviour = "works"
        assert phone.wait_for("called for help").alarm_id == sos["id"]

        send_command(listener, "acknowledge", sos)
        wait_until(lambda: unsaved.heard[-1].json[0]["is_taken"], "the broker to have that")
        stale = unsaved.heard[-1].json
        store.rmdir()
        assert open_calls_after_a_kill() == [(sos["id"], "acknowledged")]
        wait_until(lambda: not unsaved.heard[-1].payload, "its removal, once it is saved")

        send_command(listener, "resolve", sos)
        listener.wait_for_alarm(id=sos["id"], state="resolved")
        daemon.stop()
        listener.publish("kinwatch/ann/unsaved", stale, retain=True)
        wait_until(lambda: unsaved.heard[-1].payload, "the broker to bring it back")
        daemon.start()
        wait_until(lambda: not unsaved.heard[-1].payload, "its removal")
        assert [each for each in listed(daemon, "alarms") if each["kind"] == "sos"] == []


def test_a_press_that_the_broker_repeats_joins_the_sos_that_it_kept(make_daemon, mosquitto, listener):
    unsaved, daemon = mosquitto.listen("kinwatch/ann/unsaved"), make_daemon(button_home())
    (daemon.state_dir / "kinwatch.db").mkdir(parents=True)
    no_receipts = "import kinwatch.service.incoming.receipts as r\nr.Receipt.acknowledge = lambda _: None\n"
    daemon.start(prelude=no_receipts)
    sos = press(listener)
    wait_until(lambda: unsaved.heard, "the broker to have it")
    daemon.kill()
    daemon.start()
    listener.wait_for_alarm(id=sos["id"], count=2)
    assert {each["id"] for each in listener.alarms(kind="sos")} == {sos["id"]}


def test_erase_takes_one_resident_out_of_stores_that_were_set_aside(make_daemon):
    daemon = make_daemon(button_home() + button_home("bob"))
    daemon.start().stop()
    with closing(Writer(daemon.state_dir / "kinwatch.db.damaged-1")) as writer:
        writer.write(Transaction([alarm(1), alarm(2, resident="bob")]))
    (daemon.state_dir / "kinwatch.db.damaged-2").write_bytes(b"torn, with bob-3 in it" * 500)
    done(call(daemon, "erase", "--yes", "--resident", "bob"))
    (aside,) = daemon.state_dir.glob("*.damaged-*")
    assert history(aside) == [("ann-1", "raised")]
    assert b"bob" not in aside.read_bytes()
