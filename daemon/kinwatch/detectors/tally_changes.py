"""What stands out in daily tallies: one day against the weeks before, or two weeks against earlier ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinwatch.clock import MINUTE_S
from kinwatch.detectors.tallies import DAYTIME, NIGHT, NIGHT_VISITS, ROOM, Tally
from kinwatch.phrases import duration

LEARNING_DAYS = 14
RECENT_DAYS = 14
_USUAL_DAYS = 28
_DEVIATIONS = 4.0
_SEPARATION = 0.9  # the share of (recent, earlier) pairs of days that must differ the same way
_RATIO = 1.5
# Less of a difference than this is not worth a carer's time, however regular the resident is.
_LEAST_FOR_A_DAY = {NIGHT_VISITS: 3.0, NIGHT: 45.0, DAYTIME: 120.0}
_LEAST_DRIFT_VISITS, _LEAST_DRIFT_MIN = 1.0, 20.0


@dataclass(frozen=True)
class Difference:
    measure: str
    strength: float  # for choosing among several
    reason: str
    rose: bool


def unusual_day(tallies: Sequence[Tally]) -> Iterator[Difference]:
    """The last tally lies beyond all of the four weeks before it, and far from their middle."""
    for measure, least in _LEAST_FOR_A_DAY.items():
        *before, value = _series(tallies, measure)[-_USUAL_DAYS - 1 :] or [0.0]
        if len(before) < LEARNING_DAYS or min(before) <= value <= max(before):
            continue
        usual, roots = float(np.median(before)), np.sqrt(before)  # a count's spread grows with its root
        spread = 1.48 * np.median(np.abs(roots - np.sqrt(usual))) + 0.05 * np.sqrt(least)
        deviations = float(abs(np.sqrt(value) - np.sqrt(usual)) / spread)
        if (
            deviations >= _DEVIATIONS
            and abs(value - usual) >= least
            and (value > usual or measure == DAYTIME)
        ):
            when = "Yesterday" if measure == DAYTIME else "Last night"
            what = _amount(measure, value) + _of(measure)
            reason = f"{when} brought {what}, against the usual {_amount(measure, usual)}."
            yield Difference(measure, deviations, reason, value > usual)


def drifts(tallies: Sequence[Tally]) -> Iterator[Difference]:
    """Nearly every one of the last days is above, or below, nearly every earlier one."""
    for measure in tallies[-1]:
        series = _series(tallies, measure)
        # The oldest days, since a slow change has already crept into the others.
        earlier, recent = np.array(series[:-RECENT_DAYS][:_USUAL_DAYS]), np.array(series[-RECENT_DAYS:])
        if len(earlier) < LEARNING_DAYS:
            continue
        separation = abs(float(np.sign(recent[:, None] - earlier).mean())) / 2 + 0.5
        was, has = float(earlier.mean()), float(recent.mean())
        least = _LEAST_DRIFT_VISITS if measure == NIGHT_VISITS else _LEAST_DRIFT_MIN
        if separation >= _SEPARATION and abs(has - was) >= least and max(has, was) >= _RATIO * min(has, was):
            each = "night" if measure in (NIGHT, NIGHT_VISITS) else "day"
            reason = (
                f"Lately each {each} has brought about {_amount(measure, has)}{_of(measure)}, "
                f"{'up' if has > was else 'down'} from {_amount(measure, was)} some weeks ago."
            )
            yield Difference(measure, separation + (measure == NIGHT_VISITS), reason, has > was)


def _series(tallies: Sequence[Tally], measure: str) -> list[float]:
    return [tally[measure] for tally in tallies if measure in tally] if measure in tallies[-1] else []


def _amount(measure: str, value: float) -> str:
    if measure == NIGHT_VISITS:
        return f"{round(value, 1):g} visit" + "s" * (round(value, 1) != 1)
    return duration(5 * round(value / 5) * MINUTE_S) if value > 2.5 else "0 minutes"


def _of(measure: str) -> str:
    if measure.startswith(ROOM):
        return f" of activity in the {measure.removeprefix(ROOM)}"
    return " to the bathroom" if measure == NIGHT_VISITS else " of activity"
