"""One home under the inactivity protocol: the days to learn, the days to test, and where collapses begin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC
from typing import TypeAlias

import numpy as np

from kinwatch.arrays import Bools, Floats, Ints
from kinwatch.clock import DAY_S, HOUR_S, MINUTE_S, Now
from kinwatch.config import Config, Resident
from kinwatch.detectors.context import Context
from kinwatch.engine import Engine
from kinwatch.inference.inactivity import InactivityModel
from kinwatch.inference.inactivity_silences import STEP_MIN, Column, Silences
from kinwatch.inference.models import ResidentModels
from kinwatch.inference.part import Part
from kinwatch_training.evaluation.homes import TIMEZONE
from kinwatch_training.fitting.inactivity import each_silence, silences_of
from kinwatch_training.recordings import HomeRecording
from kinwatch_training.replay import reports

# Given the silences so far, how to set the limit in hours for each of some more.
Policy: TypeAlias = Callable[[Silences], Callable[[Silences], Floats]]

MISS_H = 24.0
_TICK_S = 300  # every default limit is a multiple of this, so finer ticks would change nothing
_WEEK_S = 7 * DAY_S
_BY_THE_DOOR_S = 2 * MINUTE_S


@dataclass(frozen=True)
class InactivityOutcome:
    false_alarms: int
    weeks: float
    active_hours: int  # from which the onsets indoors were drawn
    indoors_h: Floats  # the time to alarm after each onset
    by_door_h: Floats
    early: tuple[int, float] = (0, 0.0)  # false alarms and weeks while learning


class HomeCase:
    """Silence `i` is the one after event `i`. Every event of the public homes is activity."""

    def __init__(self, recording: HomeRecording, learning_days: int, onsets: int, seed: int) -> None:
        self.recording = recording
        self.starts_s, self.lengths_s = recording.times_s[:-1], np.diff(recording.times_s)
        self.test_from_s = self.starts_s[0] + learning_days * DAY_S
        self.counted = self.lengths_s <= MISS_H * HOUR_S
        self.tested = self.counted & (self.starts_s >= self.test_from_s)
        last_of_hour = self.tested & (np.diff(recording.times_s // HOUR_S) > 0)
        doors = [index for index, sensor in enumerate(recording.sensors) if sensor.kind == "exit_door"]
        door_s = np.where(np.isin(recording.sensor_index[:-1], doors), self.starts_s, -np.inf)
        by_door = self.starts_s - np.maximum.accumulate(door_s) <= _BY_THE_DOOR_S
        self.active_hours = int((last_of_hour & ~by_door).sum())
        rng = np.random.default_rng(seed)
        self.indoors: Ints = rng.permutation(np.flatnonzero(last_of_hour & ~by_door))[:onsets]
        self.by_door: Ints = rng.permutation(np.flatnonzero(last_of_hour & by_door))[: onsets // 4]

    def weeks(self, chosen: Bools) -> float:
        return float(self.lengths_s[chosen].sum()) / _WEEK_S

    def through_engine(self, prior: Floats) -> InactivityOutcome:
        """The daemon's engine lives through the recording. At each onset, a copy of it hears no more."""
        config = Config(residents=(Resident(id="home", sensors=self.recording.sensors),), timezone=TIMEZONE)
        models = {"home": ResidentModels(home={"inactivity": InactivityModel(Part(arrays={"prior": prior}))})}
        engine = Engine(config, models, Now(self.starts_s[0], self.starts_s[0]))
        onsets = {*self.indoors.tolist(), *self.by_door.tolist()}
        alarmed, delays_h = np.zeros(len(self.starts_s), bool), np.full(len(self.starts_s), np.nan)
        silences = zip(reports(self.recording, "home"), self.lengths_s.tolist(), strict=False)
        for index, (event, length_s) in enumerate(silences):
            now = Now(event.wall_s, event.wall_s)
            engine.step([event.reading], now)
            if index in onsets:
                copy = Engine(config, models, now)
                copy.restore(engine.save())
                delays_h[index] = next(_alarms_h(copy, event.wall_s, MISS_H * HOUR_S), MISS_H)
            alarmed[index] = bool(list(_alarms_h(engine, event.wall_s, length_s)))
        early = self.counted & ~self.tested
        return InactivityOutcome(
            int(alarmed[self.tested].sum()),
            self.weeks(self.tested),
            self.active_hours,
            delays_h[self.indoors],
            delays_h[self.by_door],
            (int(alarmed[early].sum()), self.weeks(early)),
        )

    def on_arrays(self, policies: dict[str, Policy]) -> dict[str, InactivityOutcome]:
        """Each policy is fitted once a week, on all the silences so far."""
        asked = self.tested & (self.lengths_s > STEP_MIN * MINUTE_S)
        asked[self.indoors] = asked[self.by_door] = True
        context = Context(UTC)
        diaries = zip(each_silence(self.recording, context), asked, strict=True)
        rows = np.concatenate([diary.row(context) for (diary, _), wanted in diaries if wanted])
        past = silences_of(self.recording, UTC)
        past_ends_s = MINUTE_S * (past[:, Column.MINUTE] + past[:, Column.LENGTH_MIN].astype(float))
        past_ends_s += DAY_S * past[:, Column.DAY].astype(float)
        week = (self.starts_s - self.test_from_s) // _WEEK_S
        outcomes = {}
        for name, policy in policies.items():
            limits_h = np.full(len(asked), np.inf)
            for each in np.unique(week[asked]):
                limit = policy(past[past_ends_s < self.test_from_s + each * _WEEK_S])
                limits_h[asked & (week == each)] = limit(rows[week[asked] == each])
            alarms = int((self.lengths_s > limits_h * HOUR_S).sum())
            outcomes[name] = InactivityOutcome(
                alarms,
                self.weeks(self.tested),
                self.active_hours,
                limits_h[self.indoors],
                limits_h[self.by_door],
            )
        return outcomes


def _alarms_h(engine: Engine, from_s: float, length_s: float) -> Iterator[float]:
    """Let a silence pass, and give how far into it each inactivity alarm is raised."""
    if length_s <= _TICK_S:
        return
    for after_s in (*range(_TICK_S, int(length_s), _TICK_S), length_s - 0.5):
        for alarm in engine.step([], Now(from_s + after_s, from_s + after_s)):
            if (alarm.kind, alarm.state) == ("inactivity", "raised"):
                yield after_s / HOUR_S
