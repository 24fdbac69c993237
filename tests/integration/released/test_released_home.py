"""All that a release stored, as tests/fixtures/make_home.py kept it, opens whole.

These tests use only commands, topics and SQL, so they do not depend on any name in the code.
"""

import hashlib
import json
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from support.buttons import PRESS
from support.commands import call, done, kinwatch, listed, read_table
from support.mosquitto import wait_until
from support.stored_home import FIXTURES, StoredHome, entries, flattened, values_in


@dataclass
class Release:
    folder: Path

    @cached_property
    def expected(self):
        return json.loads((self.folder / "expected.json").read_text())

    @cached_property
    def stored(self):
        return entries(self.folder / "state")

    def under(self, start):
        """The entries whose scope and key begin so, by the rest of their key."""
        found = {key.removeprefix(start): each for key, each in self.stored.items() if key.startswith(start)}
        assert found
        return found

    def lost_from(self, state_dir):
        """The entries whose lasting values are neither under their old key nor under a new one."""
        found = {place: values_in(entry) for place, entry in entries(state_dir).items()}
        renamed = [values for place, values in found.items() if place not in self.stored]
        lost = {}
        for place, values in self.expected["lasting"].items():
            holders = [found[place]] if place in found else [*renamed, Counter()]
            # A zero is what a new timer holds too, so it shows nothing, and may run on.
            wanted = Counter(each for each in values.split() if each != "0.0")
            if missing := min((wanted - each for each in holders), key=Counter.total):
                lost[place] = list(missing.elements())
        return lost


@pytest.fixture(params=sorted(FIXTURES.glob("home-*")), ids=lambda each: each.name)
def release(request):
    return Release(request.param)


@pytest.fixture
def home(release, tmp_path):
    with StoredHome(tmp_path) as home:
        yield home.restore(release.folder)


def test_the_daemon_answers_as_the_release_did_and_saves_every_piece_again(release, home):
    home.start(release.expected["wall_s"])
    answers, expected = home.answers(), release.expected["answers"]
    assert {path: answers.get(path, "missing") for path in expected} == expected
    assert home.daemon.stop() == 0
    lost = release.lost_from(home.daemon.state_dir)
    lost.pop("service session", None)  # a secret tag replaces it; the next test covers the old session
    assert lost == {}
    assert "ERROR" not in home.daemon.log


def test_a_press_that_the_broker_kept_for_the_release_is_heard(release, home):
    session = f"kinwatch-test-{zlib.crc32(b'ann'):08x}"
    home.broker.listen("zigbee2mqtt/cord", session=session).close()
    listener = home.broker.listen()
    listener.publish("zigbee2mqtt/cord", PRESS)
    home.start(release.expected["wall_s"])
    listener.wait_for_alarm(resident="bob", kind="sos", state="raised", sensor="cord")


def test_pieces_that_were_dropped_would_be_noticed(release, home):
    (home.daemon.state_dir / "kinwatch.db").unlink()
    home.start(release.expected["wall_s"])
    home.daemon.stop()
    lost = {place.split()[-1].removeprefix("pendant/") for place in release.lost_from(home.daemon.state_dir)}
    assert {each.removeprefix("clip/").split("/")[0] for each in lost} >= {
        *("alarms", "buttons", "drift", "faults", "health", "inactivity", "inactivity#bulk", "mode"),
        *("oddities", "routine", "rules", "sieve", "whereabouts", "escalation"),
        *("abnormal", "activity", "battery", "fall", "silence", "stream", "units", "wearer", "worn"),
    }


def test_what_waited_is_delivered_in_its_original_words(release, home):
    home.repair()
    listener = home.broker.listen()
    home.start(release.expected["wall_s"])
    heard = {
        "phone": lambda: [(each.title, each.body) for each in home.phone.received],
        "agency": lambda: [(each.json["title"], each.json["text"]) for each in home.webhook.calls],
        "pushover": lambda: [
            (each.form.get("title"), each.form.get("message")) for each in home.pushover.calls
        ],
        "ntfy": lambda: [(each.json["title"], each.json["message"]) for each in home.ntfy.calls if each.body],
    }

    def unsent():
        return [
            (name, each["title"], each["body"], received())
            for name, received in heard.items()
            for each in release.under(f"outbox/{name} ").values()
            if (each["title"], each["body"]) not in [(t, b and b.replace("\r", "")) for t, b in received()]
        ]

    wait_until(lambda: not unsent(), unsent)
    waited = release.under("outbox/agency ").values()
    assert {each["id"] for each in waited} <= {each.headers["webhook-id"] for each in home.webhook.calls}
    for each in release.under("outbox/mqtt ").values():
        listener.wait_for_alarm(**each["message"])
    wait_until(lambda: len(home.signals) >= len(release.under("outbox/centre ")), "the centre's signals")
    # Escalation remembers who was told, so Bob's call is not raised anew.
    assert [each.json["data"]["resident"] for each in home.webhook.calls] == ["ann"] * len(waited)


def test_a_token_and_a_receipt_still_acknowledge(release, home):
    home.pressed_token = release.expected["token"]
    grant = release.under("memory/ntfy token/")[hashlib.sha256(home.pressed_token.encode()).hexdigest()]
    receipts = release.under("memory/pushover receipt/").items()
    home.answered_receipt, ringing = next(each for each in receipts if each[1]["resident"] == "bob")
    home.repair()
    listener = home.broker.listen()
    home.start(release.expected["wall_s"])
    listener.wait_for_alarm(id=grant["alarm"], state="acknowledged", by="ntfy")
    listener.wait_for_alarm(id=ringing["alarm"], state="acknowledged")


def test_the_digest_and_a_deferred_finding_come_in_their_time(release, home):
    home.repair()
    listener = home.broker.listen()
    home.start(release.expected["wall_s"] + 22 * 3600)
    reasons = [
        each["reason"] for each in release.stored["service escalation"]["owed"]["phone"]["digest"].values()
    ]
    assert reasons
    wait_until(
        lambda: any(all(reason in each.body for reason in reasons) for each in home.phone.received),
        lambda: f"{reasons} among {home.phone.received}",
    )
    deferred = release.stored["resident/bob alarms"]["state"]["deferred"]
    assert deferred
    done(call(home.daemon, "mode", "home", "--resident", "bob"))
    for finding, _ in deferred:
        listener.wait_for(
            "kinwatch/bob/#", lambda heard, words=finding["reason"]: words.encode() in heard.payload
        )


def test_the_recordings_and_history_export_as_they_did(release, home, tmp_path):
    old, new = release.folder / "export", tmp_path / "export"
    done(call(home.daemon, "export", "--out", new))
    tables = [path.relative_to(old) for path in old.rglob("*.csv")]
    assert len(tables) > 10
    for name in tables:
        for before, after in zip(read_table(old / name), read_table(new / name), strict=True):
            assert before.items() <= after.items(), name
    for name in ("alarms.jsonl", "export.json"):
        before, after = (dict(flattened(_json_in(folder / name))) for folder in (old, new))
        before.pop("/time", None)
        assert before.items() <= after.items()


def test_the_export_is_reported_trained_on_and_replayed(release, tmp_path):
    export, page, bundle = release.folder / "export/ann", tmp_path / "ann.html", tmp_path / "ann.kinwatch"
    done(kinwatch("report", export, "--out", page))
    assert all(words in page.read_text() for words in ("Ann", "Sam", "bathroom", "walking"))
    done(kinwatch("train", export / "home.csv", "--out", bundle))
    assert bundle.stat().st_size
    installed = release.folder / "state/models/ann/1.kinwatch"
    replayed = done(kinwatch("replay", export / "motion", "--model", installed, "--json"))
    assert '"kind":"fall"' in replayed


def test_erasing_one_resident_leaves_nothing_of_them_and_all_of_the_other(release, home):
    state_dir = home.daemon.state_dir
    done(call(home.daemon, "erase", "--resident", "bob", "--yes"))
    assert list(state_dir.rglob("bob")) == []
    assert "bob" not in json.dumps(entries(state_dir)).lower()
    assert [each for each in release.lost_from(state_dir) if each.startswith("resident/ann")] == []
    history = _json_in(release.folder / "export/alarms.jsonl")
    kept = {each["id"] for each in history if each["resident"] == "ann"}
    assert {each["id"] for each in listed(home.daemon, "alarms", "--all")} == kept


def _json_in(path):
    text = path.read_text(encoding="utf-8-sig")
    return list(map(json.loads, text.splitlines())) if path.suffix == ".jsonl" else json.loads(text)
