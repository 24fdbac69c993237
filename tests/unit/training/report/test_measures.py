"""The report's numbers, on days so regular that each can be worked out on paper."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.config import Sensor
from kinwatch_training.recordings import HomeRecording
from kinwatch_training.report.blindness import blindness
from kinwatch_training.report.charts import round_ticks
from kinwatch_training.report.days import rooms_chart
from kinwatch_training.report.from_replay import gaps
from kinwatch_training.report.period import Period
from kinwatch_training.report.record import NO_HOME, ActivityPeriod, Record, ReportInterval, total_s
from kinwatch_training.report.trends import (
    lasting_changes,
    longest_quiet_min,
    moving_by_day_min,
    tallies,
    trends,
)
from kinwatch_training.report.worn import moving_min
from support.motion import recorded

LONDON = ZoneInfo("Europe/London")
SENSORS = {"kitchen": "motion", "bathroom": "motion", "door": "exit_door"}


def at(day, hour, zone=LONDON):
    """The clocks go forward on day 28."""
    return (datetime(2026, 3, 1, tzinfo=zone) + timedelta(days=day, hours=hour)).timestamp()


def lived(days, visits=lambda day: [3], extra=(), **fields):
    """In the kitchen on the hour from 07:00 to 22:00."""
    events = [(at(day, hour), "kitchen") for day in range(days) for hour in range(7, 23)]
    events += [(at(day, hour), "bathroom") for day in range(days) for hour in visits(day)]
    times_s, names = zip(*sorted([*events, *extra]), strict=True)
    sensors = tuple(Sensor(name=name, kind=kind, room=name, topic=name) for name, kind in SENSORS.items())
    index = np.array([list(SENSORS).index(name) for name in names])
    home = HomeRecording(sensors, np.array(times_s), index, np.ones(len(index), bool))
    return Period(Record("Ann", LONDON, (at(0, 0), at(days, 0)), home=home, **fields), 400)


def worn(activities, intervals=()):
    return Period(
        Record("Ann", LONDON, (at(0, 0), at(2, 0)), activities=activities, intervals=list(intervals)), 400
    )


def test_a_day_is_tallied_from_morning_to_morning():
    first, _, unfinished = tallies(lived(3))
    assert (first["daytime"], first["night"], first["night visits"]) == (16 * 5, 5, 1)
    assert unfinished == {}


@pytest.mark.parametrize("kind", ["down", "blind", "away"])
def test_a_day_that_was_not_watched_is_no_day_of_doing_little(kind):
    period = lived(4, intervals=[ReportInterval(kind, "", at(1, 20), at(2, 2))])
    assert ["daytime" in each for each in tallies(period)] == [True, False, True, False]
    np.testing.assert_equal(longest_quiet_min(period), [300, np.nan, 300, np.nan])


def test_a_dead_bathroom_sensor_is_no_night_without_visits():
    period = lived(3, intervals=[ReportInterval("unheard", "bathroom", at(1, 12), at(2, 12))])
    assert ["night visits" in each for each in tallies(period)] == [True, False, False]
    np.testing.assert_equal(longest_quiet_min(period), [300, np.nan, np.nan])


def test_a_night_out_is_no_long_rest():
    period = lived(3, visits=lambda day: [], extra=[(at(0, 22.5), "door")])
    np.testing.assert_equal(longest_quiet_min(period), [np.nan, 540, np.nan])


def test_the_night_on_which_the_clocks_go_forward_is_an_hour_shorter():
    period = lived(30, visits=lambda day: [])
    assert longest_quiet_min(period)[26:29].tolist() == [540, 480, 540]
    assert period.by_hour(period.recorded)[28].tolist() == [12, 0] + [12] * 22


def test_hours_are_the_homes_own_in_a_zone_of_quarter_hours():
    zone = ZoneInfo("Asia/Kathmandu")
    period = Period(Record(None, zone, (at(0, 6, zone), at(0, 8, zone))), 400)
    assert np.flatnonzero(period.by_hour(period.recorded)).tolist() == [6, 7]


def test_a_lasting_change_is_told_and_a_steady_life_is_not():
    period = lived(44, visits=lambda day: [1, 3, 5] if day >= 30 else [3])
    assert "3 visits to the bathroom, up from 1 visit" in lasting_changes(tallies(period))[0]
    visits = next(each for each in trends(period, tallies(period)) if "Bathroom" in each.title)
    assert (visits.usual, visits.basis) == ("3.0", "in the last two weeks, 1.1 before")
    assert lasting_changes(tallies(lived(44))) == []


@pytest.mark.parametrize("cause", [("away", ""), ("unheard", "bathroom")])
def test_a_rooms_average_is_over_the_time_that_it_was_watched(cause):
    period = lived(
        4, visits=lambda day: [3] * (day < 2), intervals=[ReportInterval(*cause, at(2, 0), at(4, 0))]
    )
    notes = {tick.label: tick.note.split() for tick in rooms_chart(period).y_ticks}
    assert notes == {"kitchen": ["1", "h", "20", "min"], "bathroom": ["5", "min"]}


def test_two_wearables_on_one_body_are_not_added_and_a_day_on_the_charger_is_not_judged():
    activities = [
        ActivityPeriod(at(day, hour), name, activity, seconds)
        for day, hours in enumerate([range(24), range(12)])
        for hour in hours
        for name in ("watch", "pendant")
        for activity, seconds in (("Sitting", 3000), ("walking", 600))
    ]
    assert moving_min(worn(activities))[0].tolist() == [10] * 24
    np.testing.assert_equal(moving_by_day_min(worn(activities)), [170, np.nan])


def test_overlapping_blindness_counts_once_and_is_never_rounded_away():
    intervals = [
        ReportInterval("down", "", at(0, 0), at(0, 9)),
        ReportInterval("blind", "broker", at(0, 6), at(0, 12)),
    ]
    assert blindness(lived(2, intervals=intervals)).watched_percent == "75.0%"
    assert (
        blindness(lived(9, intervals=[ReportInterval("down", "", at(1, 0), at(1, 0.01))])).watched_percent
        == "99.9%"
    )


def test_a_lone_wearable_on_the_table_watches_nobody():
    intervals = [ReportInterval("not_worn", "pendant", at(0, 0), at(1, 0))]
    assert (
        blindness(worn([ActivityPeriod(at(1, 1), "pendant", "still", 60)], intervals)).watched_percent
        == "50.0%"
    )
    assert blindness(lived(2, intervals=intervals)).watched_percent == "100%"


def test_a_device_that_is_out_for_most_of_the_time_is_named():
    intervals = [
        ReportInterval("not_worn", "pendant", at(0, 0), at(3, 0)),
        ReportInterval("unheard", "door", at(0, 0), at(1, 0)),
    ]
    assert blindness(lived(4, intervals=intervals)).mostly_out == {"pendant": 75}


def test_a_gap_in_one_recording_is_total_only_without_the_other():
    home = lived(2).record.home
    pieces = [recorded(np.ones((101, 3)), start_s=at(0, hour)) for hour in (8, 9)]
    span_s = (at(0, 8), at(0, 9) + 2)
    assert gaps(span_s, NO_HOME, pieces, "pendant") == [ReportInterval("down", "", at(0, 8) + 2, at(0, 9))]
    assert gaps(span_s, home, pieces, "pendant") == [
        ReportInterval("unheard", "pendant", at(0, 8) + 2, at(0, 9))
    ]


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 20), st.sampled_from(["down", "blind"]))))
def test_the_time_covered_is_that_of_counting_each_second(pieces):
    seconds = {second for start, length, _ in pieces for second in range(start, start + length)}
    assert total_s(ReportInterval(kind, "", start, start + length) for start, length, kind in pieces) == len(
        seconds
    )


@given(st.integers(-(10**6), 10**6), st.integers(0, 10**6))
def test_ticks_are_few_and_enclose_the_values(low, spread):
    ticks = round_ticks(low / 100, (low + spread) / 100)
    assert 2 <= len(ticks) <= 7
    assert ticks[0].at - 1e-6 <= low / 100 <= (low + spread) / 100 <= ticks[-1].at + 1e-6


def test_only_the_last_days_are_kept_however_far_back_a_stray_stamp_lies():
    record = lived(3).record
    period = Period(replace(record, span_s=(0.0, record.span_s[1])), 2)
    assert (len(period), period.start_s) == (2, at(1, 0))
