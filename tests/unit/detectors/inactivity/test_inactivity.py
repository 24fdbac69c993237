"""Inactivity in the real engine."""

import msgspec
import numpy as np
import pytest

from kinwatch.config.resident import Inactivity
from kinwatch.engine import Engine
from kinwatch.models.part import ResidentModels
from kinwatch.text.language import ENGLISH
from support.lived_home import PENDANT, LivedHome
from support.steady_days import SENSORS, live, models_from, steady_days

HOUR = 60


@pytest.fixture(scope="module")
def history():
    return models_from(steady_days("2025-12-01", 28, outings=True))


def fixed(hours, **keys):
    return {"sensors": SENSORS, "inactivity": {"fixed_limit_h": hours, **keys}}


def shown(home):
    return home.status.details["inactivity"]


def hours_to_alarm(home):
    began_s, before = home.now.monotonic_s, len(home.alarms("inactivity"))
    while len(home.alarms("inactivity")) == before:
        home.wait(1)
        assert home.now.monotonic_s < began_s + 24 * 3600
    return (home.now.monotonic_s - began_s) / 3600


def test_a_new_home_is_watched_from_the_first_minute_even_if_nothing_ever_fires():
    home = LivedHome(sensors=SENSORS)
    home.step()
    assert shown(home) == {"limit_h": 12, "basis": "fixed", "days_learned": 0, "learned_percent": 0}
    assert hours_to_alarm(home) == 12


def test_one_silence_gives_one_alarm_which_activity_ends():
    home = LivedHome(**fixed(2))
    home.trigger("bathroom")
    home.wait(30)
    home.trigger("bathroom", active=False)  # motion clears on a timer
    home.wait(20 * HOUR)
    [alarm] = home.alarms("inactivity")
    assert (home.times("inactivity"), alarm.location, alarm.severity) == (["12 14:00"], "bathroom", "urgent")
    assert ENGLISH.say(alarm.reason).startswith("There has been no sign of activity for 2 hours")
    home.trigger("hall")
    assert [each.id for each in home.alarms("inactivity", "resolved")] == [alarm.id]
    assert hours_to_alarm(home) == 2


def test_a_silence_that_goes_on_after_a_carer_has_ended_its_alarm_is_raised_again():
    home = LivedHome(**fixed(2))
    home.trigger("hall")
    home.wait(5 * HOUR)
    home.command(action="cancel", id=home.alarms("inactivity")[0].id)
    home.restart()
    home.wait(40 * HOUR)
    first, second = home.alarms("inactivity")
    assert (second.wall_s - first.wall_s) / 3600 == pytest.approx(3 + 12, abs=0.1)
    assert "and none since the last alarm was ended" in ENGLISH.say(second.reason)


def test_a_limit_of_seconds_is_kept_to_the_tick():
    home = LivedHome(**fixed(3 / 3600))
    home.trigger("hall")
    began_s = home.now.wall_s
    home.wait(1, stride_s=0.5)
    assert [alarm.wall_s - began_s for alarm in home.alarms("inactivity")] == [3]


def test_a_pet_does_not_put_it_off():
    home = LivedHome(pets=True, **fixed(2))
    home.trigger("front_door")
    home.potter(3 * HOUR)
    assert home.times("inactivity") == ["12 14:00"]


def test_it_can_be_turned_off_even_during_an_alarm():
    home = LivedHome(**fixed(1))
    home.wait(2 * HOUR)
    home.restart(**fixed(1, enabled=False))
    home.potter(10)
    home.wait(30 * HOUR)
    assert len(home.alarms("inactivity")) == len(home.alarms("inactivity", "resolved")) == 1
    assert (shown(home)["basis"], shown(home)["limit_h"]) == ("off", None)


@pytest.mark.parametrize(("keys", "alarms"), [({}, 0), ({"fixed_limit_h": 26}, 1)])
def test_a_home_with_only_buttons_is_left_alone_unless_ok_is_a_check_in(keys, alarms):
    home = LivedHome(sensors=("red_button", "green_button"), inactivity=keys)
    home.wait(30 * HOUR, stride_s=600)
    assert len(home.alarms("inactivity")) == alarms


def test_a_worn_wearable_counts_and_one_on_a_table_does_not():
    home = LivedHome(wearables=[PENDANT], **fixed(0.25))
    gravity_g = np.tile([0, 0, 1.0], (50 * 60 * 20, 1))
    home.wear(gravity_g + np.random.default_rng(0).normal(0, 0.2, gravity_g.shape))
    assert home.alarms("inactivity") == []
    home.wear(gravity_g)
    [alarm] = home.alarms("inactivity")
    assert home.times("inactivity") in (["12 12:35"], ["12 12:36"])
    assert "pendant may not be worn" in ENGLISH.say(alarm.reason)


@pytest.mark.parametrize("down_min", [0, 2, 300])
def test_a_restart_at_hour_five_of_six_leaves_one_hour(down_min):
    home = LivedHome(**fixed(6))
    home.trigger("kitchen")
    home.wait(5 * HOUR)
    home.restart(down_min)
    assert hours_to_alarm(home) == 1
    assert "restarted" in ENGLISH.say(home.alarms("inactivity")[0].reason)
    home.restart()
    home.wait(8 * HOUR)
    home.trigger("kitchen")
    assert len(home.alarms("inactivity")) == len(home.alarms("inactivity", "resolved")) == 1


def test_a_week_away_raises_nothing_and_the_silence_starts_again_afterwards():
    home = LivedHome(**fixed(6))
    home.trigger("kitchen")
    home.wait(5 * HOUR)
    home.set_mode("away")
    home.wait(7 * 24 * HOUR, stride_s=600)
    assert (home.alarms("inactivity"), shown(home)["basis"]) == ([], "off")
    home.set_mode("home")
    assert hours_to_alarm(home) == 6


def test_it_stays_on_during_a_visit():
    home = LivedHome(**fixed(2))
    home.set_mode("visitor")
    assert hours_to_alarm(home) == 2


def test_the_pi_learns_by_itself_and_keeps_that_when_the_bundle_changes(history):
    home = LivedHome("2026-01-05 06:00", sensors=SENSORS)
    live(home, steady_days("2026-01-05", 23))
    assert home.alarms("inactivity") == []
    assert (shown(home)["basis"], shown(home)["learned_percent"]) == ("learned", 100)
    assert 8.5 <= shown(home)["limit_h"] <= 12
    own_days = shown(home)["days_learned"]
    for models, days in [(history, own_days + 28), (ResidentModels(), own_days)]:
        saved, home.engine = home.engine.save(), Engine(home.config, {"ann": models}, home.now)
        home.engine.resume(*saved)
        assert shown(home)["days_learned"] == pytest.approx(days, abs=1)
    live(home, steady_days("2026-01-28", 1, awake_h=(7, 14)))
    assert hours_to_alarm(home) <= 3


def test_a_history_leaves_no_learning_period_and_the_reason_says_what_is_usual(history):
    home = LivedHome("2026-01-12 14:00", history, sensors=SENSORS)
    home.trigger("kitchen")
    limit_h = shown(home)["limit_h"]
    assert hours_to_alarm(home) == limit_h <= 3
    assert "there is usually some within" in ENGLISH.say(home.alarms("inactivity")[0].reason)


def test_a_door_lengthens_the_limit_up_to_the_cap(history):
    def after(*sensors, **keys):
        home = LivedHome("2026-01-12 07:00", history, sensors=SENSORS, inactivity=keys)
        home.potter(3 * HOUR)
        for sensor in sensors:
            home.trigger(sensor)
        return hours_to_alarm(home)

    assert after("hall") <= 3
    assert 5 < after("front_door", "hall") <= 16
    assert after("front_door", max_limit_h=4.2) == pytest.approx(4.2, abs=0.02)
    assert after("hall", min_limit_h=4) == 4


@pytest.mark.parametrize("first", ["2026-03-27", "2026-10-23"], ids=["spring", "autumn"])
def test_the_limit_follows_the_clocks_when_they_change(history, first):
    home = LivedHome(f"{first} 06:50", history, sensors=SENSORS)
    live(home, steady_days(first, 4)[:-40])
    assert home.alarms("inactivity") == []
    assert hours_to_alarm(home) <= 3.5


@pytest.mark.parametrize(
    ("evening", "extra_h"), [("2026-03-28", 0), ("2026-10-24", 1)], ids=["spring", "autumn"]
)
def test_only_the_long_night_is_given_an_hour_more(history, evening, extra_h):
    def night_h(day):
        home = LivedHome(f"{day} 23:00", history, sensors=SENSORS)
        home.trigger("bedroom")
        return hours_to_alarm(home)

    assert night_h(evening) == night_h("2026-01-12") + extra_h


@pytest.mark.parametrize(
    ("boots", "truth"), [("2020-01-01 23:00", "2026-01-12 14:00"), ("2020-01-01 14:00", "2026-01-12 23:00")]
)
def test_a_clock_that_jumps_gives_the_limit_of_the_true_hour(history, boots, truth):
    jumping, steady = (LivedHome(start, history, sensors=SENSORS) for start in (boots, truth))
    for home in (jumping, steady):
        home.trigger("bedroom")
        home.wait(20)
    jumping.now = msgspec.structs.replace(jumping.now, wall_s=steady.now.wall_s)
    assert hours_to_alarm(jumping) == hours_to_alarm(steady)


def test_a_reboot_into_the_past_keeps_the_nights_limit(history):
    rebooted, steady = (LivedHome("2026-01-12 23:00", history, sensors=SENSORS) for _ in range(2))
    for home in (rebooted, steady):
        home.trigger("bedroom")
        home.wait(4 * HOUR)
    rebooted.set_clock("2020-01-01 15:00")
    rebooted.restart()
    for home in (rebooted, steady):
        home.wait(30)
    rebooted.set_clock("2026-01-13 03:32")
    assert hours_to_alarm(rebooted) == hours_to_alarm(steady) > 3.5


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"fixed_limit_h": 0}, "fixed_limit_h"),
        ({"first_limit_h": float("nan")}, "first_limit_h"),
        ({"min_limit_h": 17}, "max_limit_h"),
        ({"false_alarms_per_week": 0}, "false_alarms_per_week"),
        ({"prompt_min": -1}, "prompt_min"),
    ],
)
def test_a_bad_setting_is_refused_by_name(keys, named):
    with pytest.raises(msgspec.ValidationError, match=named):
        msgspec.convert(keys, Inactivity)
