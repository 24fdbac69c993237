"""The real daemon against real Mosquitto: coming, going, and what it makes of messages."""

import signal

from support.buttons import PENDANT, PRESS, button_home, button_topic, press, send_command, wait_for_state
from support.mosquitto import wait_until
from support.phone import Phone

STATUS = "kinwatch/gateway/test/status"
RADAR = '[[residents.sensors]]\nname = "radar"\nkind = "fall"\ntopic = "zigbee2mqtt/radar"\n'


def wait_for_status(listener, status, since=0):
    return listener.wait_for(STATUS, lambda heard: heard.payload == status, since=since)


def test_it_is_online_until_it_stops_or_dies(make_daemon, mosquitto, listener):
    daemon = make_daemon(button_home())
    for how, exit_status in ((signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)):
        since = len(listener.heard)
        daemon.start()
        wait_for_status(listener, b"online", since)
        assert daemon.stop(how) == exit_status
        wait_for_status(listener, b"offline", since)
        assert wait_for_status(mosquitto.listen(), b"offline").retained


def test_it_waits_for_a_broker_and_subscribes_again_after_each_restart(make_daemon, mosquitto):
    daemon = make_daemon(button_home() + RADAR)
    mosquitto.stop()
    daemon.start(wait=False).wait_for_log("No broker")
    mosquitto.start()
    listener = mosquitto.listen()
    wait_for_status(listener, b"online")
    pressed = press(listener)

    since = len(listener.heard)
    mosquitto.restart()  # which forgets sessions and retained messages
    wait_for_status(listener, b"online", since)
    assert [each["id"] for each in wait_for_state(mosquitto.listen())["alarms"]] == [pressed["id"]]
    listener.publish("zigbee2mqtt/radar", {"fall_status": "fall_alarm"})
    fall = listener.wait_for_alarm(kind="fall", state="raised")
    send_command(listener, "acknowledge", fall)
    listener.wait_for_alarm(id=fall["id"], state="acknowledged")


def test_a_stop_first_delivers_what_is_unconfirmed(make_daemon, listener):
    with Phone() as phone:
        daemon = make_daemon(button_home(buttons=12) + phone.table()).start()
        for number in range(12):
            listener.publish(button_topic(number), PRESS)
        wait_until(lambda: daemon.log.count("sos raised") == 12, "all the presses to be handled")
        assert daemon.stop() == 0
        assert len({each.alarm_id for each in phone.received}) == 12
    wait_for_status(listener, b"offline")
    assert len(listener.alarms(state="raised")) == 12


def test_commands_move_an_alarm_and_bad_ones_change_nothing(make_daemon, mosquitto, listener):
    daemon = make_daemon(button_home()).start()
    first, second = press(listener, 0), press(listener, 1)
    for payload in ("{", {"action": "explode", "id": first["id"]}, {"action": "resolve", "id": "nobody-1"}):
        listener.publish("kinwatch/ann/command", payload)
    send_command(listener, "acknowledge", first, by="Sam")
    send_command(listener, "resolve", first)
    send_command(listener, "acknowledge", first)
    send_command(listener, "cancel", second)
    listener.wait_for_alarm(state="cancelled")

    changes = [(each["id"], each["state"], each.get("by")) for each in listener.alarms()[2:]]
    assert changes == [
        (first["id"], "acknowledged", "Sam"),
        (first["id"], "resolved", None),
        (second["id"], "cancelled", None),
    ]
    assert daemon.log.count("it is not a command") == 2
    assert "there is no alarm nobody-1 to resolve" in daemon.log
    assert f"there is no alarm {first['id']} to acknowledge" in daemon.log


def test_stale_and_retained_commands_change_nothing(make_daemon, listener):
    daemon = make_daemon(button_home()).start()
    alarm = press(listener)
    daemon.kill()
    for _ in range(3):
        send_command(listener, "cancel", alarm)
    send_command(listener, "resolve", alarm, retain=True)
    daemon.start()
    daemon.wait_for_log("stale command")
    daemon.wait_for_log("retained command")
    send_command(listener, "acknowledge", alarm)
    listener.wait_for_alarm(state="acknowledged")
    assert {each["state"] for each in listener.alarms()} == {"raised", "acknowledged"}


def test_bad_payloads_are_counted_and_hardly_logged(make_daemon, listener):
    daemon = make_daemon(button_home() + PENDANT).start()
    bad = [b"\xff\xfe", "[]", "[" * 5000, '{"time": NaN}', {"time": 1, "rate_hz": 1e9, "accel": [[0, 0, 1]]}]
    for payload in [*bad * 40, "0" * 20_000_000]:
        listener.publish("wearables/ann", payload)
    listener.publish("wearables/ann", {"time": 0, "rate_hz": 50, "accel": [[0, -1, 0]] * 1000})
    wait_for_state(listener, lambda state: state["dropped_messages"] == 201 and state["activity"])
    assert 1 <= daemon.log.count("Dropped") <= 10
    assert listener.alarms() == []


def test_a_broker_that_refuses_alarms_is_a_fault_and_they_are_kept(make_daemon, mosquitto):
    acl, settings = mosquitto.folder / "acl", mosquitto.folder / "mosquitto.conf"
    acl.write_text("topic deny kinwatch/ann/alarm\ntopic readwrite #\n")
    settings.write_text(f"{settings.read_text()}acl_file {acl}\n")
    mosquitto.restart()
    listener = mosquitto.listen()
    with Phone() as phone:
        daemon = make_daemon(button_home() + phone.table()).start()
        listener.publish(button_topic(0), PRESS)
        assert "broker refuses" in phone.wait_for("has a fault").body
        daemon.kill()
        acl.write_text("topic readwrite #\n")
        mosquitto.restart()
        daemon.start()
        assert listener.wait_for_alarm(kind="sos")["id"] == phone.wait_for("called for help").alarm_id


def test_a_retained_command_changes_nothing_while_it_runs(make_daemon, listener):
    make_daemon(button_home()).start()
    alarm = press(listener)
    send_command(listener, "resolve", alarm, retain=True)
    send_command(listener, "acknowledge", alarm)
    wait_until(lambda: len(listener.alarms()) > 1, "a change")
    assert [each["state"] for each in listener.alarms()] == ["raised", "acknowledged"]
