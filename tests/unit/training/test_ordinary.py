"""Periods away, alarmed or unwatched are kept out of what is learned."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.detectors.inactivity.silences import Column
from kinwatch.engine.activity_log import Interval
from kinwatch_training.fitting.ordinary import Cover
from kinwatch_training.inactivity.personal import silences_of
from support.lived_home import LONDON
from support.routines import moment_s, recorded


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 20)), max_size=6))
def test_a_cover_holds_what_any_of_its_spans_holds(starts_and_lengths):
    spans = [(start, start + length) for start, length in starts_and_lengths]
    times_s = np.arange(-1, 62, 0.5)
    assert Cover(spans).holds(times_s).tolist() == [any(a <= t <= b for a, b in spans) for t in times_s]


@pytest.mark.parametrize(
    ("kind", "source", "middle"),
    [
        ("alarm", "inactivity", [[180, 0]]),
        ("away", "", []),
        ("visitor", "", []),
        ("down", "", []),
        ("blind", "broker", []),
        ("unheard", "kitchen", []),
        ("unheard", "front_door", [[480, 1]]),
        ("not_worn", "pendant", [[480, 1]]),
    ],
)
def test_a_long_silence_with_a_period_in_it(kind, source, middle):
    recording = recorded([(moment_s(0, hour), "kitchen") for hour in (8, 9, 17, 19)])
    interval = Interval(moment_s(0, 12), moment_s(0, 17), kind, source)
    silences = silences_of(replace(recording, intervals=(interval,)), LONDON)
    assert silences[:, [Column.LENGTH_MIN, Column.ENDED]].tolist() == [[60, 1], *middle, [120, 1]]
