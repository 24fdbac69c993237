"""From an impact that looks like a fall to an alarm, unless the person gets up and walks.

    impact -> suspected -> walks within the prompt: withdrawn
                        -> anything else, silence too: raised -> walks, or a long silence: ended

Stillness is not asked for, since a person on the floor may struggle.
"""

import math
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from kinwatch.config import Wearable
from kinwatch.detectors.context import Context
from kinwatch.detectors.fall.impacts import length
from kinwatch.detectors.fall.model import FallModel, FallRow
from kinwatch.detectors.wearable import ScoredWindow, Silence, WearableDetector
from kinwatch.domain.arrays import Floats
from kinwatch.domain.findings import Change, Finding
from kinwatch.domain.phrases import Phrase, phrase
from kinwatch.domain.time import MINUTE_S
from kinwatch.motion.windows import RATE_HZ

STEPS_SPAN = 3 * RATE_HZ  # samples
_FFT_LENGTH = 256
_PACE_HZ = np.fft.rfftfreq(_FFT_LENGTH, 1 / RATE_HZ)
_STEPPING = (_PACE_HZ > 1.1) & (_PACE_HZ < 3.5)
_BODILY = _PACE_HZ < 5
_LAGS = np.arange(round(0.28 * RATE_HZ), round(1.32 * RATE_HZ))  # from a quick step to a slow stride

_MIN_BOUNCE_G = 0.04
_MIN_SHARE_AT_PACE = 0.25
_MIN_REGULARITY = 0.45
_MAX_SWAY_DEG = 25.0


def shows_steps(accel_g: Floats) -> bool:
    """Whether STEPS_SPAN samples bounce evenly at a walker's pace, in a steady posture.

    Turning over and straining to get up are uneven, and change the posture.
    """
    size_g = length(accel_g)
    power = np.abs(np.fft.rfft(size_g - size_g.mean(), _FFT_LENGTH)) ** 2
    at_pace = power[_STEPPING].sum()
    bounce_g = math.sqrt(2 * at_pace / (_FFT_LENGTH * STEPS_SPAN))
    if bounce_g < _MIN_BOUNCE_G or at_pace < _MIN_SHARE_AT_PACE * power.sum():
        return False
    autocorrelation = np.fft.irfft(power * _BODILY)
    regularity = (autocorrelation[_LAGS] / (1 - _LAGS / STEPS_SPAN)).max() / autocorrelation[0]
    early_g, late_g = accel_g.reshape(2, -1, 3).mean(axis=1)
    return bool(regularity > _MIN_REGULARITY) and angle_deg(early_g, late_g) < _MAX_SWAY_DEG


def angle_deg(first: Floats, second: Floats) -> float:
    return math.degrees(math.atan2(length(np.cross(first, second)), first @ second))


_ONE_FALL_S = 3.0  # knees, hip and hands land within this
# Windows with steps, minus half of those without, that show about six seconds of walking.
_WALKING_WINDOWS = 4
_TOPPLED_DEG = 45.0
_SAME_POSTURE_DEG = 25.0
_STREAM_LOST_S = 3 * MINUTE_S


class _Episode(msgspec.Struct):
    suspected_s: float
    seen_s: float  # the end of the latest window
    landed_g: Floats | None = None  # where gravity pointed after the impact, if that toppled the device
    provisional: bool = False  # judged on a stalled stream, whose late samples may yet clear it
    steps: float = 0.0
    raised: bool = False


class _State(msgspec.Struct):
    episode: _Episode | None = None
    impact_s: float = -math.inf  # the latest that looked like a fall


class FallDetector(WearableDetector[_State]):
    """Suspects a fall at an impact, and raises it unless the wearer walks within the prompt time."""

    def __init__(self, wearable: Wearable, model: FallModel) -> None:
        super().__init__(wearable.name, _State())
        self._threshold = model.thresholds[wearable.sensitivity]
        self._prompt_s = wearable.fall_prompt_s

    def observe(self, window: ScoredWindow, context: Context) -> Iterable[Finding]:
        if self.state.episode is None and window.scores[0] < self._threshold:
            return ()
        return self._follow(window, FallRow(*window.scores), context)

    def wait(self, silence: Silence, context: Context) -> Iterator[Finding]:
        episode = self._open_episode(context)
        if episode is None:
            return
        if self._is_due(episode, silence.time_s):
            episode.raised = True
            reason = self.phrase("fall.then_silent")
            yield self.finding(Change.CONFIRM, "fall", silence.wall_s, reason)
        if episode.raised and silence.time_s - episode.seen_s >= _STREAM_LOST_S:
            yield self._close(episode, silence.wall_s, self.phrase("fall.still_silent"))

    def _follow(self, window: ScoredWindow, row: FallRow, context: Context) -> Iterator[Finding]:
        episode = self._open_episode(context)
        if row.log_odds >= self._threshold:
            yield from self._fell(window, row, episode)
        elif episode and self._is_cleared(episode, window):
            self.state.impact_s = -math.inf
            yield self._close(episode, window.wall_s, phrase("fall.disproved"))
        elif episode and not row.padded_s and self._has_walked(episode, window):
            yield self._close(episode, window.wall_s, self.phrase("fall.walking"))
        if episode := self.state.episode:
            episode.seen_s = window.time_s
            if self._is_due(episode, window.time_s):
                episode.raised = True
                reason = self.phrase("fall.not_up")
                yield self.finding(Change.CONFIRM, "fall", window.wall_s, reason)

    def _fell(self, window: ScoredWindow, row: FallRow, episode: _Episode | None) -> Iterator[Finding]:
        state = self.state
        impact_s = window.time_s - row.impact_age_s
        # Negative where a stalled stream resumes, and shows an impact again.
        apart_s, state.impact_s = impact_s - state.impact_s, max(impact_s, state.impact_s)
        # Impacts in quick succession are one struggle, however long it goes on.
        struggling = episode is not None and (not episode.raised or apart_s < self._prompt_s)
        if apart_s > _ONE_FALL_S and not struggling:
            state.episode = episode = _Episode(window.time_s, window.time_s, provisional=row.padded_s > 0)
            yield self.finding(Change.SUSPECT, "fall", window.wall_s, self.phrase("fall.suspected"))
        elif episode and not row.padded_s:
            episode.provisional = False
        if episode:
            episode.steps = 0.0
            before_g = window.accel_g[: 2 * RATE_HZ].mean(axis=0)
            landed_g = window.accel_g[-RATE_HZ // 2 :].mean(axis=0)
            if angle_deg(before_g, landed_g) > _TOPPLED_DEG:
                episode.landed_g = landed_g

    @staticmethod
    def _is_cleared(episode: _Episode, window: ScoredWindow) -> bool:
        """Whether the window that caused the suspicion has come again, whole, with no fall in it."""
        again = math.isclose(window.time_s, episode.suspected_s, rel_tol=0, abs_tol=1e-3)
        return again and episode.provisional and not episode.raised and not FallRow(*window.scores).padded_s

    @staticmethod
    def _has_walked(episode: _Episode, window: ScoredWindow) -> bool:
        latest_g = window.accel_g[-STEPS_SPAN:]
        # A fit, or beating on the floor, can be as even as steps. But the person still lies as they landed.
        stepping = shows_steps(latest_g) and (
            episode.landed_g is None or angle_deg(latest_g.mean(axis=0), episode.landed_g) > _SAME_POSTURE_DEG
        )
        episode.steps = episode.steps + 1 if stepping else max(episode.steps - 0.5, 0)
        return episode.steps >= _WALKING_WINDOWS

    def _is_due(self, episode: _Episode, time_s: float) -> bool:
        # Window ends are sums of floats: rounding must not put the alarm off by a whole window.
        return not episode.raised and time_s - episode.suspected_s > self._prompt_s - 1e-3

    def _open_episode(self, context: Context) -> _Episode | None:
        if ("fall", self.wearable) not in context.open_episodes:  # a person has ended its alarm
            self.state.episode = None
        return self.state.episode

    def _close(self, episode: _Episode, wall_s: float, reason: Phrase) -> Finding:
        self.state.episode = None
        return self.finding(Change.END if episode.raised else Change.WITHDRAW, "fall", wall_s, reason)
