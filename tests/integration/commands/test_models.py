"""`kinwatch model`, where things go wrong, and `kinwatch normal`."""

import shutil

import pytest

from kinwatch.storage.model_library import STARTER_DIR
from kinwatch_training.simulator.body import Body
from support.buttons import PENDANT, button_home, press, send_command
from support.commands import assert_refused, call, done, listed, read_table
from support.daemon import DaemonProcess
from support.in_process_home import PIRS, InProcessHome
from support.mosquitto import wait_until

WAIST, WRIST = STARTER_DIR / "waist.kinwatch", STARTER_DIR / "wrist.kinwatch"
AT_THE_WAIST = button_home() + PIRS + PENDANT + 'position = "waist"\n'


def installed(files):
    return [each["name"] for each in listed(files, "model", "list")["ann"][:-1]]


@pytest.fixture
def stopped(tmp_path):
    return lambda config_text: DaemonProcess(tmp_path, config_text + "[mqtt]\n")


def test_a_bundle_that_does_not_suit_is_refused_with_the_remedy(stopped, tmp_path):
    files = stopped(AT_THE_WAIST)
    (tmp_path / "cut.kinwatch").write_bytes(WAIST.read_bytes()[:5000])
    for path, words in [
        (WRIST, "train one for that position, or correct the position"),
        (tmp_path / "cut.kinwatch", "copy it again"),
        (tmp_path / "missing.kinwatch", "give a bundle made by `kinwatch train`"),
        (tmp_path, "give a bundle made by `kinwatch train`"),
    ]:
        assert_refused(call(files, "model", "install", path), words)
    assert installed(files) == []
    assert_refused(call(files, "model", "rollback"), "none to take back")
    assert_refused(call(stopped(button_home()), "model", "install", WAIST), "none of its models")


def test_where_the_bundle_gives_the_position_a_later_one_cannot_move_it(stopped):
    files = stopped(button_home() + PENDANT)
    done(call(files, "model", "install", WRIST))
    assert "already has" in done(call(files, "model", "install", WRIST))
    assert_refused(call(files, "model", "install", WAIST), "--position wrist")
    assert installed(files) == ["bundle 1"]


def test_a_rollback_passes_over_a_bundle_that_has_rotted(stopped):
    files = stopped(AT_THE_WAIST)
    done(call(files, "model", "install", WAIST))
    installed = files.state_dir / "models/ann"
    (installed / "2.kinwatch").write_bytes(b"rotten")
    done(call(files, "model", "install", WAIST))
    assert "DAMAGED" in done(call(files, "model", "list"))
    assert "back on installed bundle 1" in done(call(files, "model", "rollback"))
    assert [path.name for path in installed.iterdir()] == ["1.kinwatch"]


def test_a_swap_that_the_daemon_refuses_leaves_all_as_it_was(tmp_path, mosquitto):
    shutil.copy(WAIST, tmp_path / "own.kinwatch")
    config = AT_THE_WAIST.replace('name = "Ann"', 'model = "own.kinwatch"')
    with InProcessHome(tmp_path, mosquitto, config) as home:
        home.files.configure(config.replace('"waist"', '"wrist"'))  # which the daemon has not read
        assert_refused(call(home.files, "model", "install", WRIST), "the models stay as they were")
        assert installed(home.files) == []
        body = Body()
        for accel_g in (body.walk(10), body.fall(), body.rest("on the floor", 6)):
            home.wear(accel_g)
        home.listener.wait_for_alarm(kind="fall", state="suspected")
        assert home.listener.alarms(kind="monitor_fault") == []


def test_a_type_is_marked_as_normal_outlasts_a_restart_and_a_bundle_and_is_unmarked(
    tmp_path, mosquitto, caplog
):
    def notices_of(home, accel_g):
        since = len(home.listener.heard)
        home.wear(Body().walk(10))
        home.wear(accel_g)
        press(home.listener, next(buttons))  # whatever the motion raised is published before this
        return home.listener.alarms(since, kind="abnormal_motion", state="raised")

    buttons = iter(range(4))
    with InProcessHome(tmp_path, mosquitto, AT_THE_WAIST) as home:
        (first,) = notices_of(home, Body(seed=1).shake(15))
        assert_refused(call(home.files, "normal", "mark", "7"), "kinwatch normal list")
        assert "marked as normal by Sam" in done(
            call(home.files, "normal", "mark", first["id"], "--by", "Sam")
        )
        home.listener.wait_for_alarm(id=first["id"], state="resolved", by="Sam")
    done(call(home.files, "model", "install", WAIST))

    with InProcessHome(tmp_path, mosquitto, AT_THE_WAIST) as home:
        home.advance(600)
        assert notices_of(home, Body(seed=2).shake(60)) == []
        done(call(home.files, "export", "--out", tmp_path / "export"))
        assert "abnormal_motion" not in [
            row["source"] for row in read_table(tmp_path / "export/ann/spells.csv")
        ]

        assert "gives a notice" in done(call(home.files, "normal", "undo", "1"))
        (again,) = notices_of(home, Body(seed=3).shake(15))
        send_command(home.listener, "mark_normal", again | {"id": "misspelt"})
        wait_until(lambda: "misspelt is no notice" in caplog.text, "a line in the log")
        send_command(home.listener, "mark_normal", again, by="Jo")
        home.listener.wait_for_alarm(id=again["id"], state="resolved")
        (only,) = listed(home.files, "normal", "list")
        assert (only["alarms"], only["normal"], only["by"]) == ([first["id"], again["id"]], True, "Jo")
