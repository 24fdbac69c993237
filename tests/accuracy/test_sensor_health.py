"""Maintenance alarms in real homes and on real wearers."""

import numpy as np

from kinwatch.config import Config, Resident
from kinwatch.detectors.context import Context
from kinwatch.detectors.event_filter import EventFilter
from kinwatch.detectors.health.detector import SensorHealth
from kinwatch.detectors.health.grouping import FaultGrouping
from kinwatch.domain.findings import Change
from kinwatch.domain.readings import SensorReport
from kinwatch.domain.time import DAY_S, Now
from kinwatch_training.datasets.homes import load_homes
from kinwatch_training.datasets.wearables import load_people
from kinwatch_training.replay import replay_wearable


def health_alarms(recording):
    resident = Resident(id="resident", sensors=recording.sensors)
    event_filter, health = (
        EventFilter(resident),
        SensorHealth(resident, Context(), FaultGrouping(Config(residents=(resident,)))),
    )
    reports = [SensorReport("resident", sensor.name, True, is_event=True) for sensor in recording.sensors]
    elapsed_s = recording.times_s - recording.times_s[0]
    for at_s, index in zip(elapsed_s.tolist(), recording.sensor_index.tolist(), strict=True):
        now = Now(at_s, at_s)
        health.sensor_reported(reports[index], *event_filter.classify(reports[index], at_s), now)
        yield from (finding for finding in health.tick(now) if finding.change is Change.RAISE)


def test_real_homes_seldom_raise_maintenance_and_a_sensor_that_dies_in_one_is_found(data_dir):
    recordings = [home.recording for home in load_homes(data_dir, "tihm")[::6]]
    weeks = sum(np.ptp(each.times_s) for each in recordings) / (7 * DAY_S)
    assert sum(len(list(health_alarms(each))) for each in recordings) / weeks < 0.2

    home = max(recordings, key=lambda each: np.ptp(each.times_s))
    kitchen = [sensor.name for sensor in home.sensors].index("kitchen")
    dead = (home.sensor_index == kitchen) & (home.times_s > home.times_s[0] + 40 * DAY_S)
    first = next(each for each in health_alarms(home.rows(~dead)) if each.sensor == "kitchen")
    assert 40 < first.wall_s / DAY_S < 44


def test_real_shifts_raise_nothing_but_the_silences_between_them(data_dir):
    alarms = replay_wearable(load_people(data_dir, "nurses")[2].recording, {}).alarms
    assert {alarm.kind for alarm in alarms} & {"sensor_silent", "not_worn", "monitor_fault"} == {
        "sensor_silent"
    }
