"""Which calls are one alarm, and that an alarm which is still open hides no later episode."""

import pytest

from kinwatch.domain.readings import SensorReport
from kinwatch.models.part import ResidentModels
from kinwatch.text.language import ENGLISH
from kinwatch_training.replay import TimedReading, replay
from support.lived_home import LivedHome, config_of, wall_s

CALLERS = pytest.mark.parametrize(("sensor", "kind"), [("red_button", "sos"), ("radar", "fall")])


def call(home, sensor, then_min=0.2):
    home.trigger(sensor)
    home.trigger(sensor, False)
    home.wait(then_min)


def take_all(home):
    for alarm in home.status.alarms:
        home.command(action="acknowledge", id=alarm.id, by="Sam")


@CALLERS
def test_five_calls_are_one_alarm_that_counts_them_also_across_a_restart(sensor, kind):
    home = LivedHome()
    for pause_min in (0.2, 0.2, 10, 25):
        call(home, sensor, pause_min)
    home.restart()
    call(home, sensor)
    (alarm,) = home.status.alarms
    assert [(each.id, each.count) for each in home.alarms(kind)] == [(alarm.id, n) for n in range(1, 6)]


@CALLERS
def test_a_call_after_the_alarm_was_taken_raises_it_again(sensor, kind):
    home = LivedHome()
    call(home, sensor, 5)
    take_all(home)
    call(home, sensor)
    assert len({each.id for each in home.changes}) == 1
    assert [(each.state, each.count, each.by) for each in home.changes] == [
        ("raised", 1, None),
        ("acknowledged", 1, "Sam"),
        ("raised", 2, None),
    ]


@CALLERS
@pytest.mark.parametrize(("action", "pause_min"), [("acknowledge", 31), ("resolve", 1), ("cancel", 1)])
def test_a_call_much_later_or_after_the_end_is_a_new_alarm(sensor, kind, action, pause_min):
    home = LivedHome()
    call(home, sensor)
    home.command(action=action, id=home.changes[0].id)
    home.wait(pause_min)
    call(home, sensor)
    first, second = home.alarms(kind)
    assert (first.id != second.id, second.count) == (True, 1)


def test_someone_who_presses_without_a_pause_raises_a_taken_alarm_again():
    home = LivedHome()
    for second in range(10):
        home.step(SensorReport("ann", "red_button", True, is_trigger=True))
        if second == 5:
            take_all(home)
        home.wait(1 / 60)
    # Messages within two seconds of a press are copies of it.
    assert [(each.state, each.count) for each in home.status.alarms] == [("raised", 4)]


def test_a_replay_tells_a_burst_of_presses_from_a_later_one():
    start_s, press = wall_s("2026-01-12 12:00"), SensorReport("ann", "red_button", True, is_event=True)
    presses = [TimedReading(start_s + after_s, press) for after_s in (0, 20, 40, 3000)]
    alarms = replay(config_of(), {"ann": ResidentModels()}, presses)
    assert [each.count for each in alarms if each.state == "resolved"] == [3, 1]


@pytest.mark.parametrize("severity", ["emergency", "urgent", "notice"])
@pytest.mark.parametrize("rule", ["door_at_night", "not_up"])
def test_each_of_five_nights_alarms_though_the_earlier_ones_are_taken_and_open(rule, severity):
    keys = {"by": "09:00"} if rule == "not_up" else {}
    home = LivedHome(
        "2026-01-12 01:00",
        sensors=("front_door", "kitchen"),
        rules=[{"kind": rule, "severity": severity, **keys}],
        inactivity={"enabled": False},
    )
    for _ in range(5):
        if rule == "door_at_night":
            call(home, "front_door", 0)
        for _ in range(24):  # the sensors are alive, and see nobody
            home.step(*(SensorReport("ann", each, False) for each in ("front_door", "kitchen")))
            home.wait(60, stride_s=200)
        take_all(home)
    ids = {
        each.id for each in home.alarms("rule") if "been out for" not in ENGLISH.say(each.reason)
    }  # the default rule
    assert len(ids) == 5
    assert ids <= {each.id for each in home.status.alarms}
    home.wait(10)
    home.potter(40)
    assert ids & {each.id for each in home.status.alarms} == (ids if severity == "emergency" else set())


def test_going_out_again_just_after_a_carer_has_ended_the_alarm_is_a_new_one():
    home = LivedHome("2026-01-12 01:00", rules=[{"kind": "door_at_night"}])
    call(home, "front_door", 5)
    call(home, "front_door", 5)
    (first,) = home.alarms("rule")
    home.command(action="resolve", id=first.id)
    call(home, "front_door")
    assert home.times("rule") == ["12 01:00", "12 01:10"]
