"""When the broker may forget a wearable's message, so that a daemon which is killed misses no fall.

A message is acknowledged some seconds after it was judged, since a fall is judged by the seconds around it.
The broker sends the others again. Each resident is saved with the marks of the messages that they have been
judged by, so none is judged twice.
"""

import math
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kinwatch.service.incoming.inbox import Letter

HOLD_S = 10.0
_REMEMBER_S = HOLD_S + 20.0  # an acknowledgement may be lost on its way
# Some brokers send only a few messages ahead of their acknowledgements, and then look like a silence.
_QUIET_S = 2.0
_SPARING_S = 600.0


@dataclass(slots=True)
class Pending:
    """A message, from its arrival until the broker can be trusted to have forgotten it."""

    topic: str
    acknowledge: Callable[[], object] | None  # None once that is done
    judged_s: float = math.inf


class SampleReceipts:
    def __init__(self) -> None:
        self.is_sparing = False  # fewer are held, in case the broker waits for them
        self._by_topic: dict[str, OrderedDict[int, Pending]] = defaultdict(OrderedDict)  # and by mark
        self._held: deque[Pending] = deque()
        self._unjudged = self._most_at_once = 0
        self._heard_s, self._quiet_s = math.inf, -math.inf

    def restore(self, topic: str, marks: Iterable[int], now_s: float) -> None:
        self._by_topic[topic].update({mark: Pending(topic, None, now_s) for mark in marks})

    def judged_marks(self, topic: str) -> list[int]:
        return [mark for mark, each in self._by_topic[topic].items() if each.judged_s < math.inf]

    def reconnected(self) -> None:
        self._most_at_once = 0  # it may be another broker

    def admit(self, letter: Letter, now_s: float) -> Pending | None:
        """None for a repeat."""
        assert letter.receipt
        self._heard_s = now_s
        topic, mark, acknowledge = letter.message.topic, letter.mark, letter.receipt.acknowledge
        known = self._by_topic[topic]
        if letter.receipt.is_resent and (earlier := known.get(mark)):
            if earlier.acknowledge:
                earlier.acknowledge = acknowledge  # on the new connection
            else:
                acknowledge()
            return None
        known[mark] = pending = Pending(topic, acknowledge)
        self._unjudged += 1
        return pending

    def note_judged(self, messages: Iterable[Pending], now_s: float) -> None:
        for pending in messages:
            pending.judged_s = now_s
            self._unjudged -= 1
            self._held.append(pending)
            # Only now, since however long a connection was down, its repeats come before any news.
            known = self._by_topic[pending.topic]
            while known and now_s - next(iter(known.values())).judged_s > _REMEMBER_S:
                known.popitem(last=False)

    def acknowledge_due(self, now_s: float) -> None:
        """Call this once what was judged is committed."""
        held = self._held
        self._most_at_once = max(self._most_at_once, len(held) + self._unjudged)
        if held and now_s - self._heard_s > _QUIET_S:
            self._quiet_s = now_s
        self.is_sparing = now_s - self._quiet_s < _SPARING_S
        room = self._most_at_once * 2 // 3 if self.is_sparing else math.inf
        while held and (len(held) > room or now_s - held[0].judged_s >= HOLD_S):
            pending = held.popleft()
            if pending.acknowledge:
                pending.acknowledge()
            pending.acknowledge = None
