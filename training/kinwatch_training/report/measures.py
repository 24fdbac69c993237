"""A few numbers for each day. NaN is a day that cannot be judged, so that blindness never looks like decline.

A day runs from 06:00 to 06:00. The sensors' numbers are the daemon's own tallies, which its notices quote.
"""

from typing import NamedTuple

import numpy as np

from kinwatch.config.rules import witnesses
from kinwatch.detectors.inactivity.silences import BY_THE_DOOR_S
from kinwatch.detectors.routine.tallies import BEDTIME_H, MORNING_H, SLOT_S, Day, Tally
from kinwatch.domain.arrays import Floats
from kinwatch.domain.time import MINUTE_S
from kinwatch_training.report.period import Period
from kinwatch_training.report.record import Record
from kinwatch_training.report.worn import moving_min, worn_min

_LEAST_WORN_SHARE = 0.75


class Silences(NamedTuple):
    """When each silence in a home began, and how long it lasted."""

    starts_s: Floats
    lengths_s: Floats


def tallies(period: Period) -> list[Tally]:
    record, mornings_s = period.record, [period.moment_s(day, MORNING_H) for day in range(len(period) + 1)]
    sensors, signs = witnesses(record.home.sensors, pets=record.pets), record.signs.rows(record.signs.active)
    spoilt = period.during(period.intervals("away", "visitor"))
    spoilt |= period.during(each for each in period.intervals("alarm") if each.source == "inactivity")
    blind, lost = period.during(period.intervals("down", "blind")), period.intervals("unheard")
    unheard = {
        each.name: blind | period.during(interval for interval in lost if interval.source == each.name)
        for each in sensors
    }
    result: list[Tally] = []
    for ordinal in range(len(period)):
        from_s, until_s = max(mornings_s[ordinal], period.start_s), min(mornings_s[ordinal + 1], period.end_s)
        slots = slice(*np.searchsorted(period.slots_s, [from_s, until_s]))
        day = Day(ordinal, from_s, spoilt=bool(spoilt[slots].any()))
        day.unheard_s = {name: float(each[slots].sum() * SLOT_S) for name, each in unheard.items()}
        rows = slice(*np.searchsorted(signs.times_s, [from_s, until_s]))
        for at_s, index in zip(signs.times_s[rows].tolist(), signs.sensor_index[rows].tolist(), strict=True):
            day.add(signs.sensors[index], period.local(at_s).hour, at_s)
        result.append(day.close(sensors, until_s))
    return result


def silences(record: Record) -> Silences:
    """Those at the home's sensors that began indoors and were seen to end, with every room watched."""
    signs = record.signs
    starts_s, ends_s = signs.times_s[:-1], signs.times_s[1:]
    is_door = np.array([each.kind == "exit_door" for each in signs.sensors], bool)[signs.sensor_index]
    door_s = np.maximum.accumulate(np.where(is_door, signs.times_s, -np.inf))[:-1]
    kept = starts_s - door_s > BY_THE_DOOR_S
    watchers = {each.name for each in signs.sensors if each.traits.senses_body}
    unheard = [interval for interval in record.intervals_of("unheard") if interval.source in watchers]
    for interval in record.intervals_of("down", "blind", "away") + unheard:
        kept[
            np.searchsorted(ends_s, interval.start_s, "right") : np.searchsorted(starts_s, interval.end_s)
        ] = False
    return Silences(starts_s[kept], (ends_s - starts_s)[kept])


def longest_quiet_min(period: Period) -> Floats:
    """Of the silences that reach into each night, where every part of that night is in one of them."""
    starts_s, lengths_s = silences(period.record)
    ends_s, longest_min = starts_s + lengths_s, np.full(len(period), np.nan)
    for day in range(len(period)):
        from_s, until_s = period.moment_s(day, BEDTIME_H), period.moment_s(day + 1, MORNING_H)
        rows = slice(np.searchsorted(ends_s, from_s, "right"), np.searchsorted(starts_s, until_s))
        covered_s = np.minimum(ends_s[rows], until_s) - np.maximum(starts_s[rows], from_s)
        if covered_s.sum() > until_s - from_s - SLOT_S:
            longest_min[day] = lengths_s[rows].max() / MINUTE_S
    return longest_min


def moving_by_day_min(period: Period) -> Floats:
    """By a wearable, on the days when one was worn for most of the daytime."""
    daytime = slice(MORNING_H, BEDTIME_H)
    is_judged = worn_min(period)[:, daytime].mean(axis=1) >= _LEAST_WORN_SHARE * 60
    return np.where(is_judged, moving_min(period)[:, daytime].sum(axis=1), np.nan)
