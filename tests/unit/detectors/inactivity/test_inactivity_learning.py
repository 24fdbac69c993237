"""What the inactivity detector learns, and how it acts on a context that the test sets."""

import numpy as np
import pytest

from kinwatch.detectors.context import Context, WearableContext
from kinwatch.detectors.home import HomeEvent
from kinwatch.detectors.inactivity.detector import InactivityDetector, limits_by_hour_h
from kinwatch.detectors.inactivity.silences import Column, SilenceLog
from kinwatch.domain.findings import Change
from kinwatch.domain.time import DAY_S, HOUR_S, Now
from kinwatch.text.language import ENGLISH
from kinwatch_training.inactivity.personal import silences_of
from support.lived_home import LONDON, PENDANT, config_of, wall_s
from support.steady_days import SENSORS, recording_of, steady_days


class Watched:
    def __init__(self, sensors=SENSORS, **resident):
        self.resident = config_of(sensors, **resident).residents[0]
        self.context = Context(LONDON, sensors_heard=dict.fromkeys(sensors, True))
        self.context.wearables = {each.name: WearableContext() for each in self.resident.wearables}
        self.context.open_episodes = {("inactivity", "home")}  # no carer ends an alarm here
        self.detector = InactivityDetector(self.resident, self.context, {})
        self.now, self.raised = Now(0.0, wall_s("2026-01-05 06:00")), []

    def wait(self, seconds):
        for step_s in np.diff([*np.arange(0, seconds, 120), seconds]).tolist():
            self.now = Now(self.now.monotonic_s + step_s, self.now.wall_s + step_s)
            self.raised += [each for each in self.detector.tick(self.now) if each.change is Change.RAISE]

    def trigger(self, name="kitchen"):
        sensor = next(each for each in self.resident.sensors if each.name == name)
        self.detector.notice(HomeEvent(sensor, True, True), self.now)

    def live(self, events):
        for at_s, name in events:
            self.wait(at_s - self.now.wall_s)
            self.trigger(name)

    @property
    def silences(self):
        learned = self.detector.state.learned
        return np.concatenate([learned.silences, learned.fresh])

    @property
    def lengths(self):
        return self.silences[:, [Column.LENGTH_MIN, Column.ENDED]].tolist()


def test_the_pi_and_the_workstation_keep_the_same_diary():
    events, home = steady_days("2026-01-05", 3, outings=True), Watched()
    home.now = Now(0.0, events[0][0])
    home.live(events)
    assert len(home.silences) > 60
    assert np.array_equal(home.silences, silences_of(recording_of(events), LONDON))


@pytest.mark.parametrize("spoiler", [None, "visitor", "away", "blind", "restart", "clock", "shed"])
def test_only_a_silence_that_was_watched_throughout_is_learned(spoiler):
    home = Watched()
    home.trigger()
    home.wait(HOUR_S)
    if spoiler == "restart":
        home.detector.restore(home.detector.save())
    if spoiler == "shed":
        home.context.lost_s = home.now.monotonic_s
    home.context.mode = spoiler if spoiler in ("visitor", "away") else "home"
    home.context.sensors_heard["hall"] = spoiler != "blind"
    home.wait(HOUR_S)
    home.context.mode, home.context.sensors_heard["hall"] = "home", True
    home.wait(HOUR_S)
    home.trigger()
    if spoiler == "clock":
        home.now = Now(home.now.monotonic_s, home.now.wall_s + 100.5 * DAY_S)
    home.wait(HOUR_S)
    home.trigger()
    assert home.lengths == ([[60, 1]] if spoiler else [[180, 1], [60, 1]])


def test_a_week_away_teaches_nothing():
    home = Watched()
    home.live(steady_days("2026-01-05", 6))
    before, limits_h = home.silences, limits_by_hour_h(home.detector)
    home.context.mode = "away"
    home.wait(3 * DAY_S)
    home.live([(home.now.wall_s + hours * HOUR_S, "hall") for hours in (1, 2, 3)])  # a neighbour looks in
    home.wait(4 * DAY_S)
    home.context.mode = "home"
    home.wait(HOUR_S)
    home.trigger()
    assert np.array_equal(home.silences, before)
    assert (home.raised, limits_by_hour_h(home.detector)) == ([], limits_h)


def test_the_time_after_an_alarm_is_never_learned():
    home = Watched(inactivity={"first_limit_h": 2})
    home.live([(home.now.wall_s + hours * HOUR_S, "hall") for hours in (0, 9, 9 + 30)])
    assert (len(home.raised), home.lengths) == (2, [[120, 0]])


def test_nights_longer_than_the_first_limit_are_learned_all_the_same():
    home = Watched()
    home.live(steady_days("2026-01-05", 28, awake_h=(8.5, 19.5)))
    assert len(home.raised) >= 4
    assert max(alarm.wall_s for alarm in home.raised) < wall_s("2026-01-19 00:00")


def test_one_collapse_hardly_moves_the_limits():
    home = Watched()
    home.live(steady_days("2026-01-05", 21) + steady_days("2026-01-26", 1, awake_h=(7, 10)))
    before_h = np.array(limits_by_hour_h(home.detector))
    home.live(steady_days("2026-01-27", 6))
    assert len(home.raised) == 1
    assert (limits_by_hour_h(home.detector) - before_h)[8:18].max() <= 1


def test_a_lost_sensor_stops_learning_only_while_it_would_be_missed():
    def learns(first, days):
        before = len(home.silences)
        home.live([event for event in steady_days(first, days) if home.context.sensors_heard[event[1]]])
        return len(home.silences) > before + 1

    home = Watched()
    assert learns("2026-01-05", 3)
    home.context.sensors_heard["front_door"] = False  # never used
    assert learns("2026-01-08", 1)
    home.context.sensors_heard["hall"] = False
    assert not learns("2026-01-09", 7)
    assert learns("2026-01-16", 10)


@pytest.mark.parametrize(
    ("unheard", "words"),
    [
        (["hall"], "kinwatch is partly blind (it cannot hear hall)"),
        (SENSORS, "kinwatch is blind (it cannot hear front_door, hall and 4 other devices)"),
    ],
)
def test_a_blind_home_still_alarms_and_says_so(unheard, words):
    home = Watched()
    home.trigger()
    home.context.sensors_heard |= dict.fromkeys(unheard, False)
    home.wait(12 * HOUR_S)
    assert words in ENGLISH.say(home.raised[0].reason)


def test_the_resident_is_asked_first_and_an_ok_press_answers():
    home = Watched(inactivity={"fixed_limit_h": 2})
    home.trigger()
    home.wait(2 * HOUR_S - 301)
    assert home.context.prompt is None
    home.wait(1)
    assert "all right?" in ENGLISH.say(home.context.prompt)
    home.trigger("green_button")
    assert home.context.prompt is None
    assert home.lengths == [[115, 0]]  # unasked, it would have gone on
    home.wait(2 * HOUR_S - 1)
    assert (bool(home.context.prompt), home.raised) == (True, [])
    home.wait(1)
    assert (home.context.prompt, len(home.raised)) == (None, 1)


@pytest.mark.parametrize("on_charger", [{"worn": False}, {"silent": True}], ids=["sends", "stops"])
def test_a_wearable_alone_is_enough_and_its_nights_on_the_charger_raise_nothing(on_charger):
    home = Watched((), wearables=[PENDANT])
    events = steady_days("2026-01-05", 21, awake_h=(7.5, 22)) + steady_days(
        "2026-01-26", 1, awake_h=(7.5, 14)
    )
    for at_s, _ in events:
        if at_s - home.now.wall_s > 5 * HOUR_S:
            home.wait(20 * 60)
            home.context.wearables["pendant"] = WearableContext(**on_charger)
            home.wait(at_s - home.now.wall_s - 600)
            home.context.wearables["pendant"] = WearableContext()
        home.wait(at_s - home.now.wall_s)
        home.detector.moved(home.now)
    assert home.raised == []
    home.wait(3 * HOUR_S)
    assert len(home.raised) == 1


def test_the_limits_over_the_day_come_from_a_detector_or_from_what_it_saved():
    home = Watched()
    assert limits_by_hour_h(home.detector) is None
    home.live(steady_days("2026-01-05", 14))
    limits_h = limits_by_hour_h(home.detector)
    assert limits_h == limits_by_hour_h(home.detector.save())
    assert len(limits_h) == 24
    assert max(limits_h[9:17]) <= 3.5 < 8 < limits_h[23]


def test_a_nap_in_bed_is_given_longer_than_the_same_silence_out_of_it():
    def pause_at_two(day, in_bed):
        home.live(steady_days(f"2026-01-{day:02}", 1, awake_h=(7, 14), seed=day))
        home.context.whereabouts.occupied_beds = {"bed"} if in_bed else set()
        home.trigger("bedroom")
        home.context.whereabouts.occupied_beds = set()
        return home.detector.details()["inactivity"]["limit_h"]

    home = Watched()
    for day in range(5, 26):
        pause_at_two(day, in_bed=day % 2)
        home.live(steady_days(f"2026-01-{day:02}", 1, awake_h=(17.5 if day % 2 else 14.7, 23), seed=day))
    awake_h = pause_at_two(26, in_bed=False)
    home.live(steady_days("2026-01-26", 1, awake_h=(14.7, 23)))
    assert pause_at_two(27, in_bed=True) >= max(awake_h + 1, 4)


@pytest.mark.parametrize("number", [float, np.float64])  # a recording's times are NumPy's
def test_a_silence_at_the_door_is_told_from_one_just_after_it(number):
    assert [SilenceLog(number(after_s), 0.0, door_s=number(0)).door for after_s in (0, 60, 600)] == [2, 1, 0]
