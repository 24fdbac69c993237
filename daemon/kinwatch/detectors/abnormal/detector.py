"""Reports motion unlike anything that the model was fitted on, which no other detector looks for."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from kinwatch.detectors.abnormal.model import LASTING, LENGTH, is_hard, is_shaking, motion_segments
from kinwatch.detectors.anomaly_types import AnomalyType
from kinwatch.detectors.context import Context
from kinwatch.detectors.wearable import ScoredWindow, Silence, WearableDetector
from kinwatch.domain.findings import Change, Finding
from kinwatch.domain.phrases import phrase
from kinwatch.domain.time import MINUTE_S
from kinwatch.models.cascade import AbnormalType, AdaptedModels, Classification
from kinwatch.models.hmm.model import Segments
from kinwatch.motion.windows import HOP, RATE_HZ

QUIET_S = 5 * MINUTE_S  # with nothing abnormal for this long, an episode is over


class AbnormalState(msgspec.Struct):
    """What the detector remembers of one wearable's abnormal motion."""

    abnormal_s: float | None = None  # the latest abnormal window of the open episode
    suspicious_s: float = 0.0  # the latest suspicious window
    suspicious_run: int = 0  # and how many came in a row
    known: list[AbnormalType] = msgspec.field(default_factory=list)


class AbnormalMotionDetector(WearableDetector[AbnormalState]):
    """Raises a notice for abnormal motion, unless a carer has marked its type as normal."""

    def __init__(self, wearable: str, adapted_models: AdaptedModels) -> None:
        super().__init__(wearable, AbnormalState())
        self._adapted_models = adapted_models

    def observe(self, window: ScoredWindow, context: Context) -> Iterable[Finding]:
        (score,) = window.scores
        context.wearables[self.wearable].abnormal_score = score
        findings = self._end_if_quiet(window.time_s, window.wall_s)
        if score < self._adapted_models.thresholds.suspicious:
            return findings
        follows_on = window.time_s - self.state.suspicious_s < 1.5 * HOP / RATE_HZ
        self.state.suspicious_run = self.state.suspicious_run + 1 if follows_on else 1
        self.state.suspicious_s = window.time_s
        if self.state.abnormal_s is not None:
            # The alarm is raised, so any suspicious window prolongs it. An episode adapts only one model.
            self.state.abnormal_s = window.time_s
            return findings
        segment = motion_segments(window.accel_g[None, -LENGTH:])
        if self.state.suspicious_run < LASTING and not is_hard(segment.values)[0]:
            return findings
        verdict = self._adapted_models.judge(segment, score, self.state.known, window.time_s)
        if verdict is Classification.NORMAL:
            return findings
        anomaly_type = self._type_of(segment, context)
        if anomaly_type.is_normal:  # begin no episode, since it would hide any other abnormal motion
            return findings
        self.state.abnormal_s = window.time_s
        is_repeat = verdict is Classification.REPEAT
        reason = phrase("motion.unusual_again" if is_repeat else "motion.unusual", what=anomaly_type.what)
        number = context.anomaly_types.record(anomaly_type, window.wall_s) if context.mode == "home" else None
        finding = self.finding(Change.RAISE, "abnormal_motion", window.wall_s, reason)
        return [*findings, replace(finding, anomaly_type=number)]

    def wait(self, silence: Silence, context: Context) -> Iterable[Finding]:
        return self._end_if_quiet(silence.time_s, silence.wall_s)

    def _end_if_quiet(self, time_s: float, wall_s: float) -> list[Finding]:
        if self.state.abnormal_s is None or time_s - self.state.abnormal_s < QUIET_S:
            return []
        self.state.abnormal_s = None
        reason = phrase("motion.settled", quiet_s=QUIET_S)
        return [self.finding(Change.END, "abnormal_motion", wall_s, reason)]

    def _type_of(self, segment: Segments, context: Context) -> AnomalyType:
        """Match only types of the same description, so that marking shaking as normal hides no hard knock."""
        code = _movement_code(segment)
        known = context.anomaly_types.of("abnormal_motion", self.wearable)
        alike = [each for each in known if _movement_code(Segments.whole(each.example)) == code]
        for is_normal in (True, False):
            types = [each for each in alike if each.is_normal == is_normal]
            at = self._adapted_models.best_match(segment, [Segments.whole(each.example) for each in types])
            if at is not None:
                return types[at]
        return AnomalyType("abnormal_motion", self.wearable, self.phrase(code), segment.values)


def _movement_code(segment: Segments) -> str:
    if is_shaking(segment.values)[0]:
        return "motion.shaking"
    return "motion.hard" if is_hard(segment.values)[0] else "motion.other"
