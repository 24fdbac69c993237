"""A changed config is taken up while the daemon watches on."""

import signal
import threading

import pytest

from kinwatch.domain.time import DAY_S, HOUR_S
from kinwatch_training.simulator.body import Body
from support.buttons import PENDANT, PRESS, button_home, button_topic, press, send_command, wait_for_state
from support.commands import assert_refused, call, done, listed
from support.in_process_home import PIRS, InProcessHome
from support.mosquitto import Mosquitto, wait_until
from support.motion import payloads, recorded
from support.phone import Phone

RENAMED = button_home().replace('"Ann"', '"Annie"')


def reload(daemon, config_text):
    daemon.configure(config_text)
    return call(daemon, "reload")


def test_no_press_is_lost_or_doubled_through_reloads(make_daemon, listener):
    daemon = make_daemon(button_home(buttons=60)).start()

    def keep_pressing():
        for number in range(60):
            press(listener, number)

    presser = threading.Thread(target=keep_pressing)
    presser.start()
    reloads = 0
    while presser.is_alive() or not reloads:
        done(reload(daemon, button_home(buttons=60, keys=f'address = "Room {(reloads := reloads + 1)}"')))
    assert sorted(each["sensor"] for each in listed(daemon, "alarms")) == sorted(
        f"button{n}" for n in range(60)
    )
    assert [each.payload for each in listener.on("kinwatch/gateway/test/status")] == [b"online"]


def test_a_fall_is_seen_across_a_reload_that_comes_just_before_its_impact(make_daemon, listener):
    daemon = make_daemon(button_home() + PENDANT).start()
    body = Body()
    messages = list(payloads(recorded(body.walk(10), body.fall(), body.rest("on the floor", 40)), batch=10))
    for payload in messages[:53]:
        listener.publish("wearables/ann", payload)
    done(reload(daemon, RENAMED + PENDANT))
    for payload in messages[53:75]:
        listener.publish("wearables/ann", payload)
    suspected = listener.wait_for_alarm(kind="fall", state="suspected", name="Annie")
    done(reload(daemon, button_home() + PENDANT))
    assert listener.alarms(kind="fall", state="raised") == []
    for payload in messages[75:]:
        listener.publish("wearables/ann", payload)
    listener.wait_for_alarm(id=suspected["id"], state="raised")


def test_timers_the_mode_and_what_was_learned_go_on(tmp_path, mosquitto):
    inactivity = "[residents.inactivity]\nfixed_limit_h = 12\n"
    with InProcessHome(tmp_path, mosquitto, button_home() + PIRS + inactivity) as home:
        home.live(DAY_S + 2 * HOUR_S, 1200, wearing=False)
        done(call(home.files, "mode", "visitor", "--hours", 13))
        home.live(11 * HOUR_S, 1800, wearing=False, quiet=True)
        before = listed(home.files, "status")["residents"]["ann"]
        assert before["inactivity"]["days_learned"] == 1

        done(reload(home.files, 'timezone = "UTC"\n' + RENAMED + PIRS + inactivity))
        after = listed(home.files, "status")["residents"]["ann"]
        assert after | {"dropped_messages": 0} == before | {"dropped_messages": 0}
        assert home.listener.alarms(kind="inactivity") == []
        home.advance(HOUR_S)
        assert home.listener.wait_for_alarm(kind="inactivity", state="raised")["name"] == "Annie"
        home.advance(1.1 * HOUR_S)
        assert listed(home.files, "status")["residents"]["ann"]["mode"] == "home"


def test_a_bad_config_leaves_the_old_one_running_and_says_so(make_daemon, mosquitto, listener, tmp_path):
    daemon = make_daemon(button_home()).start()
    daemon.configure(button_home(keys='nmae = "Ann"'))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("The reload is refused")
    assert "nmae" in daemon.log
    refused = call(daemon, "reload")
    assert f"{refused.output}{refused.exception}".count("nmae") == 1
    assert "REFUSED THE LAST RELOAD" in done(call(daemon, "status"))
    done(call(daemon, "resolve", press(listener)["id"]))

    with Mosquitto(tmp_path / "locked", "allow_anonymous false") as locked:
        for config_text, words in [
            ("[[residents", "kinwatch.toml"),
            (button_home(keys='model = "missing.kinwatch"') + PENDANT, "missing.kinwatch"),
            (button_home() + f'[mqtt]\nport = {locked.port}\nhost = "127.0.0.1"\n', "reach no broker"),
        ]:
            assert_refused(reload(daemon, config_text), words)
    assert press(listener, 1)["name"] == "Ann"

    daemon.configure(RENAMED)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("Reloaded the config")
    assert listed(daemon, "status")["reload_refused"] is None
    assert press(listener, 2)["name"] == "Annie"

    daemon.configure('state_dir = "elsewhere"\n' + RENAMED)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("`state_dir` cannot change")
    press(listener, 3)


@pytest.mark.parametrize("first", ["ann", "bob"])
def test_residents_come_and_go_and_the_others_are_untouched(make_daemon, mosquitto, listener, first):
    daemon = make_daemon(button_home("ann")).start()
    kept = press(listener)
    done(reload(daemon, button_home(first) + button_home({"ann": "bob", "bob": "ann"}[first])))
    call_for_help = press(listener, resident="bob")

    assert_refused(reload(daemon, button_home("ann")), call_for_help["id"])
    send_command(listener, "resolve", call_for_help)
    listener.wait_for_alarm(id=call_for_help["id"], state="resolved")
    done(call(daemon, "reload"))
    listener.publish(button_topic(1, "bob"), PRESS)
    later = press(listener, 1)
    assert listed(daemon, "alarms") == [kept, later]
    assert list(listed(daemon, "status")["residents"]) == ["ann"]

    newcomer = mosquitto.listen()
    wait_for_state(newcomer)
    newcomer.publish("kinwatch/end", "")
    newcomer.wait_for("kinwatch/end")
    assert newcomer.on("kinwatch/bob/state") == []  # or a dashboard would show him as watched


def test_destinations_are_added_repaired_and_removed(make_daemon, listener):
    with Phone("fails") as wrong, Phone() as repaired, Phone() as leaving, Phone() as added:
        daughter, son = 'name = "daughter"', 'name = "son"'
        daemon = make_daemon(button_home() + wrong.table(daughter) + leaving.table(son)).start()
        first = press(listener)
        leaving.wait_for("called for help")
        wait_until(lambda: wrong.attempts, "an attempt")

        done(reload(daemon, button_home() + repaired.table(daughter) + added.table('name = "nurse"')))
        second = press(listener, 1)
        for phone in (repaired, added):
            phone.wait_for("called for help", 2)
            assert sorted(each.alarm_id for each in phone.received) == [first["id"], second["id"]]
        assert [each.alarm_id for each in leaving.received] == [first["id"]]


def test_it_moves_to_another_broker_with_its_open_alarms(make_daemon, listener, tmp_path):
    daemon = make_daemon(button_home()).start()
    alarm = press(listener)
    with Mosquitto(tmp_path / "other") as other:
        there = other.listen()
        done(
            reload(
                daemon, button_home() + f'[mqtt]\nhost = "127.0.0.1"\nport = {other.port}\ngateway = "test"\n'
            )
        )
        assert wait_for_state(there)["alarms"] == [alarm]
        press(there, 1)
        listener.wait_for("kinwatch/gateway/test/status", lambda heard: heard.payload == b"offline")
