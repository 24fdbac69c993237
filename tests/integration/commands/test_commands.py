"""The commands that operate a daemon, as a user calls them."""

import csv
import json
import re

from kinwatch.storage.database import reading
from support.buttons import button_home, press, send_command, wait_for_state
from support.commands import assert_refused, call, listed
from support.phone import Phone

TWO_HOMES = button_home("ann") + button_home("joann")


def test_alarms_are_listed_taken_and_ended(make_daemon, listener):
    daemon = make_daemon(button_home(), name="a folder too deep for a socket's address " * 3).start()
    real, false = press(listener, 0), press(listener, 1)
    assert listed(daemon, "alarms") == [real, false]
    status = listed(daemon, "status")
    assert (status["running"], status["connected"]) == (True, True)
    assert real["id"] in call(daemon, "status").stdout

    for _ in range(2):
        assert "acknowledged by Sam" in call(daemon, "ack", real["id"], "--by", "Sam").stdout
    assert call(daemon, "resolve", real["id"]).exit_code == 0
    assert call(daemon, "cancel", false["id"]).exit_code == 0
    listener.wait_for_alarm(id=false["id"], state="cancelled")
    assert [each["state"] for each in listener.alarms(id=real["id"])] == [
        "raised",
        "acknowledged",
        "resolved",
    ]
    assert_refused(call(daemon, "ack", real["id"]), "no open alarm")
    assert listed(daemon, "alarms") == []
    assert [each["state"] for each in listed(daemon, "alarms", "--all")] == ["resolved", "cancelled"]


def test_with_no_daemon_they_say_so_and_write_nothing(make_daemon, listener):
    daemon = make_daemon(button_home())
    assert (call(daemon, "status").exit_code, listed(daemon, "alarms")) == (1, [])
    assert not daemon.state_dir.exists()
    daemon.start()
    alarm = press(listener)
    daemon.kill()
    kept = [daemon.state_dir / name for name in ("kinwatch.db", "kinwatch.db-wal")]
    before = [path.read_bytes() for path in kept]

    assert listed(daemon, "alarms") == [alarm]
    for command in (["status"], ["ack", alarm["id"]], ["mode", "away"], ["test-alarm"]):
        result = call(daemon, *command)
        assert result.exit_code == 1
        assert "not running" in result.output
    assert [path.read_bytes() for path in kept] == before


def test_they_work_without_the_broker(make_daemon, mosquitto, listener):
    daemon = make_daemon(button_home()).start()
    alarm = press(listener)
    mosquitto.stop()
    daemon.wait_for_log("No broker")
    assert call(daemon, "ack", alarm["id"]).exit_code == 0
    assert "CANNOT REACH THE BROKER" in call(daemon, "status").stdout
    mosquitto.start()
    wait_for_state(mosquitto.listen(), lambda state: state["alarms"][0]["state"] == "acknowledged")


def test_mode(make_daemon, listener):
    daemon = make_daemon('timezone = "Europe/London"\n' + TWO_HOMES).start()
    result = call(daemon, "mode", "away", "--resident", "joann", "--until", "2099-03-14T18:00")
    assert result.stdout == "joann is in away mode until 2099-03-14 18:00.\n"
    wait_for_state(listener, lambda state: state["mode"] == "away", resident="joann")
    assert_refused(call(daemon, "mode", "away"), "--resident")
    for wrong, words in [
        (["--until", "2001-01-01"], "has passed"),
        (["--until", "soon"], "give a date"),
        (["--hours", "nan"], "above 0"),
        (["--hours", "1", "--until", "2099-01-01"], "one of"),
    ]:
        assert_refused(call(daemon, "mode", "away", "--resident", "ann", *wrong), words)
    assert listed(daemon, "status")["residents"]["ann"]["mode"] == "home"


def test_a_test_reports_each_destination_and_raises_nothing(make_daemon, listener):
    with Phone() as good, Phone("fails") as bad:
        tables = good.table('name = "Sam"\ndelay_min = 30') + bad.table()
        daemon = make_daemon(button_home() + tables).start()
        result = call(daemon, "test-alarm", "--json")
    assert result.exit_code == 1
    outcomes = {each["destination"]: each["delivered"] for each in json.loads(result.stdout)}
    assert outcomes == {"mqtt": True, "Sam": True, "notify-2": False}
    assert "Nothing is wrong" in good.wait_for("Test").body
    listener.wait_for("kinwatch/gateway/test/test")
    assert listener.alarms() == []


def test_names_stay_text_in_an_export_and_on_a_terminal(make_daemon, listener, tmp_path):
    by = '=CONCAT("Zoë, 🙂", A1)\n\x1b[2J'
    daemon = make_daemon(TWO_HOMES).start()
    press(listener, resident="joann")
    send_command(listener, "acknowledge", press(listener), by=by)
    listener.wait_for_alarm(state="acknowledged")
    assert "\x1b" not in call(daemon, "alarms").stdout

    assert call(daemon, "export", "--out", tmp_path / "out", "--resident", "ann").exit_code == 0
    with (tmp_path / "out/alarms.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(row["state"], row["by"], row["count"]) for row in csv.DictReader(file)] == [
            ("raised", "", "1"),
            ("acknowledged", f"'{by}", "1"),
        ]
    lines = (tmp_path / "out/alarms.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == listener.alarms(resident="ann")
    assert_refused(call(daemon, "export", "--out", tmp_path / "out"), "not empty")
    assert_refused(call(daemon, "export", "--out", tmp_path / "new", "--resident", "anne"), "no resident")


def test_erase_removes_one_resident_or_all_here_and_on_the_broker(make_daemon, mosquitto, listener):
    def retained():
        return mosquitto.retained("kinwatch/")

    with Phone("fails") as phone:
        daemon = make_daemon(TWO_HOMES + phone.table()).start()
        erased, kept = press(listener), press(listener, resident="joann")
        assert "is running" in call(daemon, "erase", "--yes").output
        daemon.kill()
        assert_refused(call(daemon, "erase"), "--yes")
        listener.publish("kinwatch/ann/extra", "x", retain=True)

        assert call(daemon, "erase", "--resident", "ann", "--yes").exit_code == 0
        assert {topic.split("/")[1] for topic in retained()} == {"joann", "gateway"}
        files = [path.read_bytes() for path in daemon.state_dir.glob("kinwatch.db*")]
        assert not any(f'"{erased["id"]}'.encode() in each for each in files)
        assert any(f'"{kept["id"]}'.encode() in each for each in files)
        with reading(daemon.state_dir / "kinwatch.db") as store:
            assert not re.search(r"\bann\b", str([*store.entries().items()]))
        phone.behaviour = "works"
        daemon.start()
        assert phone.wait_for("called for help").alarm_id == kept["id"]
        assert listed(daemon, "alarms", "--all") == [kept]
        daemon.stop()
        assert len(phone.received) == 1

    assert call(daemon, "erase", "--yes").exit_code == 0
    assert (retained(), list(daemon.state_dir.iterdir())) == (set(), [])


def test_erase_removes_the_bridges_status_and_no_devices_own(make_daemon, mosquitto, listener):
    worn = {"ann": ("wearables/ann", "band", "own"), "bob": ("wearables/bob",)}
    text = "".join(
        f'[[residents]]\nid = "{resident}"\n'
        + "".join(f'[[residents.wearables]]\nname = "{each}"\ntopic = "{each}"\n' for each in topics)
        for resident, topics in worn.items()
    )
    for topic in ("band", "spare"):
        text += f'[[bridge.devices]]\ndriver = "lines"\nserial = "{topic}"\ntopic = "{topic}"\n'
    daemon = make_daemon(text)
    for topic in (*worn["ann"], *worn["bob"], "spare"):
        listener.publish(f"{topic}/status", "offline", retain=True)

    def left_by_erase(*flags):
        assert call(daemon, "erase", "--yes", *flags).exit_code == 0
        return {topic.removesuffix("/status") for topic in mosquitto.retained()}

    assert left_by_erase("--resident", "ann") == {"own", "wearables/bob", "spare"}
    assert left_by_erase() == {"own"}
