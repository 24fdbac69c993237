"""Spreads the looks at every resident's state, so that at a site they cost little and hold up no alarm."""

from collections.abc import Iterable

_AT_LEAST = 16  # at a time, so a home's residents all come at once
_LOOKS_PER_S = 100  # which sets the period, within these bounds
_PERIOD_S = (1.0, 5.0)


class RoundRobin:
    """Everyone is due at first, and then once in each period."""

    def __init__(self, residents: Iterable[str]) -> None:
        self._residents = sorted(residents)
        self._period_s = min(max(len(self._residents) / _LOOKS_PER_S, _PERIOD_S[0]), _PERIOD_S[1])
        self._next = 0
        self._served_s: float | None = None

    def take_due(self, now_s: float) -> list[str]:
        count = len(self._residents)
        share = 1.0 if self._served_s is None else min((now_s - self._served_s) / self._period_s, 1.0)
        due = int(share * count)
        if due < min(_AT_LEAST, count):
            return []
        first, self._next = self._next, (self._next + due) % count
        self._served_s = now_s - (share - due / count) * self._period_s
        return [self._residents[at % count] for at in range(first, first + due)]
