"""A change of wearer: evidence is summed until it is too much to be the owner on an odd day."""

from collections.abc import Iterator

import msgspec

from kinwatch.detectors.context import Context
from kinwatch.detectors.findings import Change, Finding
from kinwatch.detectors.wearable import ScoredWindow, WearableDetector
from kinwatch.inference.wearer import SequentialTest, weigh


class Suspicion(msgspec.Struct):
    sums: list[float]  # in thresholds. Gaps leave them alone: a stranger may walk only now and then
    open: bool = False
    recent: float = 0.0  # windows lately scored
    time_s: float = 0.0


class WearerDetector(WearableDetector[Suspicion]):
    """One-sided cumulative sums. Jänicke's penalty/reward measure is one minus such a sum."""

    def __init__(self, wearable: str, test: SequentialTest) -> None:
        super().__init__(wearable, Suspicion([0.0] * len(test.thresholds)))
        self._test = test

    def observe(self, window: ScoredWindow, context: Context) -> Iterator[Finding]:
        own, state, test = context.wearables[self.wearable], self.state, self._test
        if not own.worn:
            return
        weight, state.recent = weigh(state.recent, window.time_s - state.time_s, test.repeats)
        state.time_s = window.time_s
        state.sums = [
            min(max(total + weight * evidence / threshold, 0.0), test.ceiling)
            for total, evidence, threshold in zip(state.sums, window.scores, test.thresholds, strict=True)
        ]
        own.wearer_score = score = sorted(state.sums)[-test.votes]
        if not state.open and score > 1:
            state.open = True
            reason = (
                f"Whoever is wearing {self.wearable} does not walk like its owner: "
                "it may be on someone else, or the owner's walk may have changed."
            )
            yield self.finding(Change.RAISE, "wearer_changed", window.wall_s, reason)
        elif state.open and score == 0:
            state.open = False
            reason = f"Whoever is wearing {self.wearable} walks like its owner again."
            yield self.finding(Change.END, "wearer_changed", window.wall_s, reason)
