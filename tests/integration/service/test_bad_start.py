"""Whatever has become of the config, its secrets or the bundles, a home that has run once is watched."""

import shutil
from pathlib import Path

import pytest

from kinwatch.config.file import load_config
from kinwatch.storage.last_config import LastConfig, salvage_config
from kinwatch.storage.model_library import STARTER_DIR
from support.board import BoardClient, board_table
from support.buttons import PENDANT, button_home, press, wait_for_state
from support.commands import assert_refused, call, done, listed
from support.mosquitto import Mosquitto, free_port, wait_until
from support.outputs import Web
from support.phone import Phone

ROOT = Path(__file__).parents[3]
PASSWORD = "teapot on the moon"


@pytest.fixture
def phone():
    with Phone() as phone:
        yield phone


@pytest.fixture
def home(make_daemon, phone, tmp_path):
    """One phone's URL is in a file and the other's in the config, like the board's passwords."""
    with Phone() as second:
        logins = (f'[[board.logins]]\nname = "{name}"\npassword = "{PASSWORD} {name}"\n' for name in "AB")
        daemon = make_daemon(
            'state_dir = "elsewhere"\n'
            + button_home("bob", 1)
            + button_home()
            + '[[notify]]\nurl = { file = "phone.url" }\n'
            + second.table()
            + f"[board]\nport = {free_port()}\n{''.join(logins)}"
        )
        daemon.state_dir, daemon.second = daemon.folder / "elsewhere", second
        (daemon.folder / "phone.url").write_text(phone.url)
        yield daemon


def edit(old, new):
    return lambda daemon: daemon.config.write_text(daemon.config.read_text().replace(old, new, 1))


def all_kept(daemon):
    return b"".join(path.read_bytes() for path in daemon.state_dir.rglob("*") if path.is_file())


# With who can still be told, and what `status` says.
MISHAPS = {
    "typo": (edit("kind =", "knid ="), "both", "knid"),
    "typo in state_dir": (edit("state_dir", "state-dir"), "both", "state-dir"),
    "lost quote": (edit('/hook"', "/hook"), "both", "not valid TOML"),
    "UTF-16": (lambda home: home.config.write_text(home.config.read_text(), "utf-16"), "both", "UTF-8"),
    "mistyped secret's file": (edit("phone.url", "fone.url"), "both", "notify[0].url"),
    "short password": (edit(f"{PASSWORD} A", "short"), "both", "board.logins[0].password"),
    "new certificate": (edit("[mqtt]", '[mqtt]\nca_file = "none.crt"'), "both", "mqtt.ca_file"),
    "missing config": (lambda home: home.config.unlink(), "file", "No such file"),
    "emptied config": (lambda home: home.config.write_text(""), "file", "nobody to watch"),
    "missing secret": (lambda home: (home.folder / "phone.url").unlink(), "inline", "notify[0].url"),
}


@pytest.mark.parametrize(("mishap", "reached", "words"), MISHAPS.values(), ids=MISHAPS)
def test_it_watches_on_tells_and_is_repaired_by_a_reload(home, listener, phone, mishap, reached, words):
    sound = home.config.read_text()
    home.start()
    earlier = press(listener)
    home.kill()
    mishap(home)
    home.start()

    fault = listener.wait_for_alarm(kind="monitor_fault", resident="ann", state="raised")
    later = press(listener, 1)
    for told in {"both": [phone, home.second], "file": [phone], "inline": [home.second]}[reached]:
        wait_until(
            lambda told=told: {fault["id"], later["id"]} <= {each.alarm_id for each in told.received}, "both"
        )
    assert words in done(call(home, "status")).partition("STARTED WITH A MISTAKE")[2]
    assert "acknowledged" in done(call(home, "ack", earlier["id"]))
    done(call(home, "export", "--out", home.folder / "export"))
    done(call(home, "model", "list"))
    assert_refused(call(home, "reload"), words)

    home.config.write_text(sound)
    (home.folder / "phone.url").write_text(phone.url)
    done(call(home, "reload"))
    listener.wait_for_alarm(id=fault["id"], state="resolved")
    for told in (phone, home.second):  # what waited for one that was left out has been kept
        wait_until(lambda told=told: later["id"] in [each.alarm_id for each in told.received], "the call")
    for secret in (phone.url, home.second.url, PASSWORD):
        assert secret.encode() not in all_kept(home)
        assert secret not in home.log


@pytest.mark.parametrize("name", ["typo", "short password", "missing config", "missing secret"])
def test_a_first_start_refuses_however_often_it_is_tried(home, name):
    mishap, _, words = MISHAPS[name]
    mishap(home)
    for _ in range(2):
        refused = home.command("run")
        assert (refused.returncode, words in refused.stderr) == (2, True)


@pytest.mark.parametrize("name", ["typo", "short password", "missing secret"])
def test_a_home_whose_earlier_release_kept_no_config_is_no_first_start(home, listener, name):
    home.state_dir.mkdir()
    shutil.copy(min((ROOT / "tests/fixtures").glob("store*.db")), home.state_dir / "kinwatch.db")
    MISHAPS[name][0](home)
    home.start()
    press(listener)
    wait_until(lambda: any("mistake" in each.body for each in home.second.received), "the fault")


def test_without_its_login_for_the_broker_it_says_so_urgently_and_connects_when_it_can(
    make_daemon, mosquitto, listener, phone
):
    mqtt = f'[mqtt]\nport = {mosquitto.port}\nusername = "kinwatch"\npassword = {{ credential = "mqtt" }}\n'
    daemon = make_daemon(button_home() + phone.table() + mqtt)
    credential, prelude = (
        daemon.folder / "mqtt",
        f"import os; os.environ['CREDENTIALS_DIRECTORY'] = '{daemon.folder}'",
    )
    credential.write_text(PASSWORD)
    daemon.start(prelude=prelude).kill()
    credential.write_text("\n")  # as systemd's SetCredential= gives it
    daemon.start(prelude=prelude, wait=False)
    wait_until(lambda: any("hears no device" in each.body for each in phone.received), "the fault")
    credential.write_text(PASSWORD)
    fault = listener.wait_for_alarm(severity="urgent", state="raised")
    listener.wait_for_alarm(id=fault["id"], state="resolved")
    press(listener)


def test_a_damaged_bundle_with_a_damaged_store_falls_back_to_its_own_position(make_daemon, listener):
    daemon = make_daemon(button_home(keys='model = "ann.kinwatch"') + PENDANT)
    shutil.copy(STARTER_DIR / "wrist.kinwatch", daemon.folder / "ann.kinwatch")
    daemon.start().stop()
    for path in (daemon.folder / "ann.kinwatch", daemon.state_dir / "kinwatch.db"):
        path.write_bytes(b"what the card made of it" * 500)
    starters = daemon.folder / "starters"  # so only the right one can be loaded
    starters.mkdir()
    shutil.copy(STARTER_DIR / "wrist.kinwatch", starters)
    prelude = (
        f"import pathlib, kinwatch.storage.model_library as m; m.STARTER_DIR = pathlib.Path('{starters}')"
    )
    daemon.start(prelude=prelude)
    wait_until(lambda: len(listener.alarms(kind="monitor_fault")) >= 2, "both faults")
    listener.publish("wearables/ann", {"time": 0, "rate_hz": 50, "accel": [[0, -1, 0]] * 1000})
    wait_for_state(listener, lambda state: state["activity"])

    daemon.stop()
    (starters / "wrist.kinwatch").write_bytes(b"")
    daemon.start(prelude=prelude)
    assert "detects no fall" in listener.wait_for_alarm(kind="monitor_fault", severity="urgent")["reason"]
    listener.publish("wearables/ann", {"time": 0, "rate_hz": 50, "accel": [[0, -1, 0]] * 1000})
    press(listener)
    assert "has failed" not in daemon.log


def test_one_short_password_locks_no_other_carer_out(make_daemon):
    port = free_port()
    daemon = make_daemon(
        button_home() + board_table(port) + f'[[board.logins]]\nname = "Kim"\npassword = "{PASSWORD}"\n'
    )
    daemon.start().kill()
    edit(PASSWORD, "short")(daemon)
    daemon.start()
    assert BoardClient(port).log_in().post("login", name="Kim", password="short").status_code != 200


def test_with_the_only_phone_left_out_the_heartbeat_stops_until_it_is_repaired(make_daemon, phone):
    with Web() as monitor:
        daemon = make_daemon(
            button_home()
            + '[[notify]]\nurl = { file = "url" }\nfault_after_min = 0\nseverities = ["emergency"]\n'
            + f'[heartbeat]\nurl = "http://{monitor.address}/"\ninterval_s = 1\n'
        )
        (daemon.folder / "url").write_text(phone.url)
        daemon.start().kill()
        (daemon.folder / "url").unlink()
        since = len(daemon.log)
        daemon.start().wait_for_log("No heartbeat is getting out: kinwatch cannot deliver", since)
        monitor.calls.clear()
        (daemon.folder / "url").write_text(phone.url)
        done(call(daemon, "reload"))
        wait_until(lambda: monitor.calls, "a heartbeat")


def test_a_mistyped_id_does_not_bury_an_open_emergency(make_daemon, listener):
    daemon = make_daemon(button_home()).start()
    sos = press(listener)
    daemon.kill()
    edit('id = "ann"', 'id = "anne"')(daemon)
    daemon.start()
    fault = listener.wait_for_alarm(kind="monitor_fault", severity="urgent")
    assert "An emergency is open" in fault["reason"]
    daemon.configure(button_home())
    done(call(daemon, "reload"))
    assert "acknowledged" in done(call(daemon, "ack", sos["id"]))


def test_the_last_reload_is_what_it_goes_back_to(make_daemon, listener):
    daemon = make_daemon(button_home()).start()
    daemon.configure(button_home() + button_home("bob"))
    done(call(daemon, "reload"))
    daemon.kill()
    daemon.config.unlink()
    daemon.start()
    press(listener, resident="bob")
    assert sorted(listed(daemon, "status")["residents"]) == ["ann", "bob"]


@pytest.mark.parametrize("whose", [["--resident", "bob"], []])
def test_erase_leaves_nothing_in_the_copy_even_while_the_config_is_broken(home, whose):
    home.start().stop()
    assert b"zigbee2mqtt/bob" in all_kept(home)
    home.config.unlink()
    done(call(home, "erase", "--yes", *whose))
    assert b"bob" not in all_kept(home).lower()


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.name)
def test_every_example_comes_back_as_it_ran(path, tmp_path):
    config, last = load_config(path, needs_residents=False), LastConfig(tmp_path, tmp_path / path.name)
    shutil.copy(path, tmp_path)
    last.prepare(config, {})
    last.commit()
    recalled = last.recall()
    for key in set(config.__struct_fields__) - {"state_dir"}:
        assert getattr(recalled, key) == getattr(config, key)


def test_leaving_a_line_out_never_tells_more_than_was_meant(tmp_path):
    def salvaged(text):
        (tmp_path / "kinwatch.toml").write_text(text)
        return salvage_config(tmp_path / "kinwatch.toml")

    phone = '[[notify]]\nurl = "json://127.0.0.1"\n'
    assert salvaged(button_home(keys="privat = true")).residents[0].private
    assert salvaged(button_home() + phone + 'resident = ["ann"]\n').notify == ()
    assert len(salvaged(button_home() + phone + "repeat_mn = 3\n").notify) == 1
    assert salvaged(button_home() + "[mqtt]\ntls = True\n").mqtt.uses_tls
    assert len(salvaged(button_home().replace('"sos"', '"sso"', 1)).residents[0].sensors) == 3


def test_a_start_with_a_mistyped_broker_watches_on_the_last_until_the_new_one_answers(
    make_daemon, mosquitto, listener, tmp_path
):
    daemon, other = make_daemon(button_home()), Mosquitto(tmp_path / "other")
    last = LastConfig(daemon.state_dir, daemon.config)
    daemon.start()
    wait_until(last.recall, "the copy of the config")
    daemon.stop()
    edit(f"port = {mosquitto.port}", f"port = {other.port}")(daemon)

    daemon.start()
    press(listener)
    listener.wait_for_alarm(kind="monitor_fault", state="raised")
    assert f"reach no broker at 127.0.0.1:{other.port}" in daemon.command("status").stdout
    assert last.recall().mqtt.port == mosquitto.port

    with other:
        wait_until(lambda: last.recall().mqtt.port == other.port, "the move to the new broker")
        assert "reach no broker" not in daemon.command("status").stdout


def test_a_config_that_has_never_reached_a_broker_is_not_kept(make_daemon):
    daemon = make_daemon(button_home() + f'[mqtt]\nhost = "127.0.0.1"\nport = {free_port()}\n')
    daemon.start(wait=False)
    wait_until((daemon.state_dir / "control.sock").exists, "the start")
    assert daemon.stop() == 0
    assert LastConfig(daemon.state_dir, daemon.config).recall() is None
