"""The current activity: a majority vote over the last few windows."""

from collections.abc import Iterable, Sequence

import msgspec

from kinwatch.detectors.context import Context
from kinwatch.detectors.findings import Finding
from kinwatch.detectors.wearable import ScoredWindow, Silence, WearableDetector
from kinwatch.inference.windows import HOP, RATE_HZ

FORGET_AFTER_S = 30.0  # of silence; a late burst of samples must not make the activity flicker
_MAX_STEP_S = 1.5 * HOP / RATE_HZ  # windows further apart than this have a gap between them


class ActivityVotes(msgspec.Struct):
    recent: list[str] = []
    decided: str | None = None
    time_s: float = 0.0


class ActivityDetector(WearableDetector[ActivityVotes]):
    """Raises no alarm. It tells the other detectors and the carer what the resident is doing."""

    def __init__(self, wearable: str, labels: Sequence[str], votes: int) -> None:
        super().__init__(wearable, ActivityVotes())
        self._labels = labels
        self._votes = votes

    def observe(self, window: ScoredWindow, context: Context) -> Iterable[Finding]:
        ballot = self.state
        if abs(window.time_s - ballot.time_s) > _MAX_STEP_S:
            ballot.recent = []
        ballot.time_s = window.time_s
        latest = self._labels[window.scores.index(max(window.scores))]
        ballot.recent = [*ballot.recent, latest][-self._votes :]
        leader = max(ballot.recent, key=ballot.recent.count)
        if len(ballot.recent) < self._votes:
            ballot.decided = latest
        elif 2 * ballot.recent.count(leader) > self._votes:
            ballot.decided = leader
        context.wearables[self.wearable].activity = ballot.decided
        return ()

    def wait(self, silence: Silence, context: Context) -> Iterable[Finding]:
        if silence.time_s - self.state.time_s > FORGET_AFTER_S:
            context.wearables[self.wearable].activity = None
        return ()
