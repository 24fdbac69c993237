"""The store and the outboxes, on real SQLite files."""

import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager
from datetime import UTC
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kinwatch.domain.alarms import Alarm
from kinwatch.outputs.wording import compose_for_broker
from kinwatch.service.delivery import outbox
from kinwatch.service.delivery.memory import StoredMemory
from kinwatch.service.delivery.outbox import Outbox
from kinwatch.storage import database
from kinwatch.storage.database import Expiry, Transaction, reading
from kinwatch.storage.store import Store
from support.buttons import send_command, wait_for_state
from support.in_process_home import measure_writes
from support.phone import Phone

FIXTURES = Path(__file__).parents[2] / "fixtures"


def alarm(number, state="raised", wall_s=1e9, severity="emergency"):
    fields = {"resident": "ann", "kind": "sos", "reason": "It happened."}
    return Alarm(id=f"ann-{number}", state=state, wall_s=wall_s, severity=severity, **fields)


@contextmanager
def opened(path):
    store = Store(path)
    store.start()
    try:
        yield store
    finally:
        store.close()


def history(path):
    with reading(path) as reader:
        return [(each.id, each.state) for each in reader.changes()]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd ?#%name" / "kinwatch.db"


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("store-*.db")), ids=lambda each: each.name)
def test_the_store_of_each_release_opens_with_its_alarm_and_outbox(fixture, make_daemon, listener):
    with Phone() as phone:
        daemon = make_daemon((FIXTURES / "store.toml").read_text() + phone.table())
        daemon.state_dir.mkdir()
        shutil.copy(fixture, daemon.state_dir / "kinwatch.db")
        daemon.start()
        state = wait_for_state(listener)
        (found,) = state["alarms"]
        assert (state["mode"], found["state"], found["sensor"]) == ("away", "raised", "button1")
        phone.wait_for("Resolved by Sam")
        send_command(listener, "resolve", found, by="Kim")
        assert phone.wait_for("Resolved by Kim").alarm_id == found["id"]
    assert listener.alarms(kind="monitor_fault") == []
    assert "ERROR" not in daemon.log  # as for a piece of saved state that cannot be read


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_an_hour_at_50_hz_stays_within_the_write_budget(tmp_path, mosquitto):
    with Phone() as phone:
        written = measure_writes(tmp_path / "home", mosquitto, phone, hours=1)
    assert 20 * 4096 < written < 20e6 / 24


def test_a_memory_outlives_the_daemon_and_is_its_owners_alone(path):
    with opened(path) as store:
        memory = StoredMemory(store, "phone")
        memory["token"] = {"uses": 1}
        memory["spent"] = 1
        del memory["spent"]
        memory.pop("never there", None)
    assert StoredMemory(Store(path), "phone") == {"token": {"uses": 1}}
    assert StoredMemory(Store(path), "other").get("token") is None


def test_retention_removes_whole_ended_alarms_and_never_an_open_one(path, monkeypatch):
    changes = [alarm(1, wall_s=10), alarm(2, wall_s=10), alarm(3, wall_s=10), alarm(2, "resolved", 20)]
    with opened(path) as store:
        store.commit(Transaction([*changes, alarm(3, "cancelled", 200)], expiry=Expiry(100)))
    assert history(path) == [("ann-1", "raised"), ("ann-3", "raised"), ("ann-3", "cancelled")]
    monkeypatch.setattr(database, "MAX_CHANGES", 2)
    with opened(path) as store:
        store.commit(Transaction([alarm(4), alarm(4, "resolved")], expiry=Expiry(1)))
    assert history(path) == [("ann-1", "raised"), ("ann-4", "raised"), ("ann-4", "resolved")]


def test_a_migration_keeps_what_is_there_and_an_older_kinwatch_refuses_it(path, monkeypatch):
    with opened(path) as store:
        store.commit(Transaction([alarm(1)]))
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, ("ALTER TABLE changes ADD note TEXT",)))
        with opened(path) as store:
            store.commit(Transaction([alarm(2)]))
        assert Store(path).open_alarms == [alarm(1), alarm(2)]
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT note FROM changes").fetchall() == [(None,), (None,)]
    assert "newer kinwatch" in Store(path).fault


def test_a_folder_deleted_while_it_runs_is_written_again_whole(path):
    with opened(path) as store:
        store.commit(Transaction([alarm(1)], {("scope", "old"): b"1"}))
    with opened(path) as store:
        store.commit(Transaction([alarm(2)]))
        shutil.rmtree(path.parent)
        store.commit(Transaction([alarm(3)], {("scope", "new"): b"2"}))
    again = Store(path)
    assert (again.open_alarms, again.read("scope")) == (
        [alarm(1), alarm(2), alarm(3)],
        {"old": b"1", "new": b"2"},
    )


@pytest.fixture(scope="module")
def sound_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "kinwatch.db"
    with opened(path) as store:
        changes = [alarm(number, state) for number in range(1, 30) for state in ("raised", "resolved")]
        store.commit(
            Transaction([*changes, alarm(0)], {("scope", f"key{number}"): bytes(99) for number in range(99)})
        )
    return path.read_bytes()


@given(data=st.data(), is_cut=st.booleans())
def test_no_damage_stops_it_or_goes_unreported_or_brings_an_alarm_back(
    sound_bytes, tmp_path_factory, data, is_cut
):
    at = data.draw(st.sampled_from(range(0, len(sound_bytes), 512)))
    noise = data.draw(st.sampled_from([b"\0", b"\xff", b"x"])) * 512
    damaged = sound_bytes[:at] + (b"" if is_cut else noise + sound_bytes[at + 512 :])
    path = tmp_path_factory.mktemp("damaged") / "kinwatch.db"
    path.write_bytes(damaged)
    with opened(path) as store:
        assert store.open_alarms in ([], [alarm(0)])
        assert store.damage_count or (store.open_alarms and len(store.read("scope")) == 99)
        store.commit(Transaction([alarm(100)]))
    assert Store(path).open_alarms[-1] == alarm(100)
    assert [each.read_bytes() for each in path.parent.glob("*.damaged-*")] == [damaged] * store.damage_count


def test_one_damaged_value_costs_no_other(path):
    with opened(path) as store:
        store.commit(Transaction([alarm(1)], {("scope", key): key.encode() for key in "abc"}))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE entries SET value = x'00' WHERE key = 'b'")
    with opened(path) as store:
        assert store.damage_count == 1
        store.commit(Transaction([alarm(2)]))
    again = Store(path)
    assert (again.damage_count, again.read("scope")) == (0, {"a": b"a", "c": b"c"})


def filled(box, *alarms, purpose="change"):
    batch = Transaction()
    for each in alarms:
        box.add(replace(compose_for_broker(each, UTC), purpose=purpose))
    box.save(batch)
    return batch


def drained(box, now_s=0.0):
    told = []
    while entries := box.take(now_s, 1):
        told.append((entries[0].delivery.alarm.id, entries[0].delivery.alarm.state))
        box.remove(entries[0])
    return told


def test_an_outbox_is_kept_and_sends_emergencies_first_and_each_alarm_in_order(path):
    with opened(path) as store:
        alarms = [alarm(1, severity="maintenance"), *map(alarm, range(2, 12)), alarm(2, "resolved")]
        store.commit(filled(Outbox("phone", store), *alarms))
    assert drained(Outbox("phone", Store(path))) == [
        (each.id, each.state) for each in [*alarms[1:], alarms[0]]
    ]


def test_a_message_that_keeps_failing_holds_back_only_its_own_alarm(path):
    box = Outbox("phone", Store(path))
    filled(box, alarm(1), alarm(1, "resolved"), alarm(2))
    box.failed(*box.take(0, 1), 0)
    assert drained(box) == [("ann-2", "raised")]
    assert drained(box, now_s=1) == [("ann-1", "raised"), ("ann-1", "resolved")]


@pytest.mark.parametrize("severity", ["emergency", "urgent", "maintenance"])
def test_a_message_that_is_always_refused_starves_no_lesser_one(path, severity):
    box, told = Outbox("phone", Store(path)), []
    filled(box, alarm(1, severity=severity), alarm(2, severity="maintenance"), alarm(3, severity="notice"))
    for now_s in range(60):
        for entry in box.take(now_s, 1):
            if entry.subject == "ann-1":
                box.failed(entry, now_s)
            else:
                told.append(entry.subject)
                box.remove(entry)
    assert told == ["ann-2", "ann-3"]


def test_a_long_queue_does_not_hammer_a_service_that_is_down(path):
    box, attempts = Outbox("phone", Store(path)), 0
    filled(box, alarm(0), *(alarm(number, severity="maintenance") for number in range(1, 500)))
    for now_s in range(120):
        while entries := box.take(now_s, 1):
            box.failed(*entries, now_s)
            attempts += 1
    assert attempts <= 20


def test_repeats_neither_pile_up_nor_follow_an_acknowledgement(path):
    box = Outbox("phone", Store(path))
    filled(box, *[alarm(1), alarm(2)] * 12, purpose="repeat")
    filled(box, alarm(2, "acknowledged"))
    assert drained(box) == [("ann-1", "raised"), ("ann-2", "acknowledged")]


def test_a_full_outbox_sheds_the_least_severe_and_no_emergency(path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 2)
    box = Outbox("phone", Store(path))
    filled(box, alarm(1, severity="urgent"), alarm(2, severity="notice"), alarm(3))
    assert [each.subject for each in box.entries] == ["ann-1", "ann-3"]
    filled(box, alarm(4), alarm(5))
    assert [each.subject for each in box.entries] == ["ann-3", "ann-4", "ann-5"]
