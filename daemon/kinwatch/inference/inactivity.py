"""Spends a budget of false alarms where it buys the most time.

Give a false alarm a price in hours. The best limit for a silence is then the one with the least
limit + price * P(the silence outlasts it), and the price is set so that the false alarms meet the budget.
"""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from kinwatch.arrays import Floats, Ints
from kinwatch.inference import inactivity_hazard as hazard
from kinwatch.inference.inactivity_prior import PRIOR
from kinwatch.inference.inactivity_silences import (
    STEP_MIN,
    Column,
    Silences,
    active_hours,
    days_covered,
    no_silences,
)
from kinwatch.inference.part import Part

FIRST_DAYS = 4.0  # with less, the first limit stays in force
SETTLED_DAYS = 21.0

_STEP_H = STEP_MIN / 60
_DOOR_RISK = 0.1  # whoever was last at the door is mostly out, so waiting costs less there
_PRICES_H = np.geomspace(3, 100_000, 60)
_USUAL_PRICE_H = 150.0  # of a false alarm, in a typical home with a budget of one a week
_PRICING_SAMPLE = 500
_USUAL_SHARE = 0.9


class InactivityModel:
    """A bundle's part: the silences of a home's history. It may also bring another prior."""

    def __init__(self, part: Part) -> None:
        self.silences: Silences = part.arrays.get("silences", no_silences())
        self.prior: Floats = part.arrays.get("prior", np.array(PRIOR))
        if self.silences.shape[1:] != (len(Column),) or self.prior.shape != hazard.SPREAD.shape:
            raise ValueError("its inactivity part has another layout")

    def score_probe(self) -> Floats:
        return np.array([[days_covered(self.silences), active_hours(self.silences).sum()]])


class Terms(msgspec.Struct, frozen=True):
    false_alarms_per_week: float
    floor_h: float
    cap_h: float

    @property
    def choices_h(self) -> Floats:
        return np.arange(1, math.ceil(self.cap_h / _STEP_H) + 1) * _STEP_H


class Limit(NamedTuple):
    hours: float
    usual_h: float  # nine in ten such silences are over by then


class Limits(msgspec.Struct):
    """All that is needed to give the limit for a silence."""

    terms: Terms
    places: np.ndarray
    draws: np.ndarray
    price_h: float
    by_hour_h: list[float]  # the typical limit for a silence that begins indoors in each hour of the day

    def limit(self, onset: Silences) -> Limit:
        """For one row. A door may lengthen the limit, but never shortens it."""
        rows = np.repeat(onset, 2 if onset[0, Column.DOOR] else 1, axis=0)
        rows[1:, Column.DOOR] = 0
        choices_h = self.terms.choices_h
        lasts = hazard.survival(rows, self.places, self.draws, len(choices_h))
        hours = min(float(choices_h[_best(rows, lasts, self.price_h, self.terms)].max()), self.terms.cap_h)
        return Limit(hours, _STEP_H * (1 + int((lasts[0] > 1 - _USUAL_SHARE).sum())))


def learn_limits(silences: Silences, prior: Floats, terms: Terms) -> Limits | None:
    """None while there is too little to go on."""
    if days_covered(silences) < FIRST_DAYS:
        return None
    places = hazard.commonest_places(silences)
    draws = hazard.draw_weights(*hazard.fit_weights(silences, places, prior, hazard.SPREAD))
    sample = silences[np.random.default_rng(0).permutation(len(silences))[:_PRICING_SAMPLE]]
    lasts = hazard.survival(sample, places, draws, len(terms.choices_h))
    onsets_per_week = 7 * active_hours(silences).sum() / days_covered(silences)
    price_h = _price_h(sample, lasts, onsets_per_week, terms)
    limits_h = np.minimum(terms.choices_h[_best(sample, lasts, price_h, terms)], terms.cap_h)
    return Limits(terms, places, draws, price_h, _by_hour_h(sample, limits_h))


def _best(rows: Silences, lasts: Floats, price_h: float, terms: Terms) -> Ints:
    """For each row, the index of the cheapest of the choices."""
    choices_h = terms.choices_h
    risk = np.where(rows[:, [Column.DOOR]], _DOOR_RISK, 1.0)
    cost_h = np.where(choices_h < terms.floor_h, np.inf, risk * choices_h + price_h * lasts)
    best: Ints = cost_h.argmin(axis=1)
    return best


def _price_h(sample: Silences, lasts: Floats, onsets_per_week: float, terms: Terms) -> float:
    """Halfway, in ratio, between the price that just meets the budget here and a typical home's.

    A few weeks say little about the tail. On its own price alone, an erratic home would wait out
    the cap at every hour, and a regular one would spend false alarms to gain minutes.
    """
    each, share = np.arange(len(sample)), active_hours(sample)
    for own_h in _PRICES_H:
        outlasting = np.average(lasts[each, _best(sample, lasts, own_h, terms)], weights=share)
        if onsets_per_week * outlasting <= terms.false_alarms_per_week:
            break
    return math.sqrt(own_h * _USUAL_PRICE_H / terms.false_alarms_per_week)


def _by_hour_h(sample: Silences, limits_h: Floats) -> list[float]:
    half_past = np.arange(24)[:, None] * 60 + 30
    apart_min = np.abs((sample[:, Column.MINUTE] - half_past + 720) % 1440 - 720)
    nearest = np.argsort(apart_min + 1440 * (sample[:, Column.DOOR] > 0), axis=1, kind="stable")[:, :9]
    return [float(hours) for hours in np.median(limits_h[nearest], axis=1)]
