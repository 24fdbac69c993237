"""Scores how unlike the wearer's usual motion a window is, from six frames of features."""

import msgspec
import numpy as np

from kinwatch.domain.arrays import Bools, Floats, Ints
from kinwatch.models.cascade import AdaptedModels, Cascade, Thresholds
from kinwatch.models.hmm.model import Segments
from kinwatch.models.part import FeatureModel, Part
from kinwatch.motion.signals import by_axis, centred, mean, norm, power, unit
from kinwatch.motion.windows import RATE_HZ, Windows

LENGTH = 3 * RATE_HZ
FRAME = RATE_HZ // 2
ENERGY, PITCH, TURN, VIGOUR, TREMOR, JOLT = range(6)
LASTING = 6  # windows in a row: anyone shakes a bottle, or makes an odd gesture, for a moment

_NOISE_G = 0.05  # less than this is stillness, on any sensor
_STEP_NOISE_G = 0.012  # and from one sample to the next
_UNTURNED = 0.3  # the weight of a jolt with no change of posture; a turn through a right angle gives 1.7
_TREMOR_BINS = slice(3 * LENGTH // RATE_HZ, 13 * LENGTH // RATE_HZ)  # 3 to 13 Hz, above any gait's step
_TAPER = np.hanning(LENGTH).astype(np.float32)
_NOISE_POWER = _NOISE_G**2 * LENGTH * (_TAPER**2).sum() / 8  # of a signal of half _NOISE_G
_FREE_FALL_G = 0.3  # below this there is no direction to speak of


def motion_segments(accel_g: Floats) -> Segments:
    """From (n, LENGTH, 3) samples to (n, 6, 6) features."""
    axes = by_axis(accel_g.astype(np.float32, copy=False))
    frames = axes.reshape(len(axes), 3, LENGTH // FRAME, FRAME)
    means = mean(frames)
    shake_g = _root_mean_square(frames - means[..., None])
    step_g = _root_mean_square(frames[..., 1:] - frames[..., :-1])
    unrest_g = shake_g + step_g

    turns = _turns(means)
    posture_change = _turns(means[..., [0, -2]] + means[..., [1, -1]])
    features = np.empty((*shake_g.shape, 6))
    features[..., ENERGY] = np.log(shake_g + _NOISE_G)
    features[..., PITCH] = np.log((step_g + _STEP_NOISE_G) / (shake_g + _NOISE_G))
    features[:, :1, TURN], features[:, 1:, TURN] = turns[:, :1], turns
    features[..., VIGOUR] = np.minimum(unrest_g, _median(unrest_g))  # no more than half of the frames reach
    features[..., TREMOR] = _purity(axes)[:, None] ** 4
    features[..., JOLT] = np.maximum(shake_g - _median(shake_g), 0) * (posture_change + _UNTURNED)
    return Segments.whole(features)


def is_shaking(features: Floats) -> Bools:
    """Which segments hold a rapid, steady rhythm and no hard knock."""
    peaks = features.max(axis=1)
    shaking: Bools = (peaks[:, TREMOR] > 0.1) & (peaks[:, JOLT] < 1)
    return shaking


def is_hard(features: Floats) -> Bools:
    """Which segments hold a hard knock or violent motion, where one window is enough to matter."""
    peaks = features.max(axis=1)
    hard: Bools = ((peaks[:, JOLT] > 0.5) | (peaks[:, VIGOUR] > 1.5)) & ~is_shaking(features)
    return hard


def _median(values: Floats) -> Floats:
    """The (n, 1) medians of an even number of frames. On arrays this small, `np.median` is far slower."""
    ranked, middle = np.sort(values), values.shape[1] // 2
    return (ranked[:, middle - 1, None] + ranked[:, middle, None]) / 2


def _root_mean_square(frames: Floats) -> Floats:
    result: Floats = np.sqrt(np.einsum("nafs,nafs->nf", frames, frames) / frames.shape[3])
    return result


def _turns(gravity_g: Floats) -> Floats:
    """The distance from each direction to the next, from 0 to 2."""
    down = unit(gravity_g, _FREE_FALL_G)
    return norm(down[..., 1:] - down[..., :-1])


def _purity(axes: Floats) -> Floats:
    """The share of the motion's power in its strongest band of 1.3 Hz among a tremor's frequencies."""
    spectrum = power(centred(axes) * _TAPER).sum(axis=1)
    running = spectrum[:, _TREMOR_BINS].cumsum(axis=1)
    result: Floats = (running[:, 4:] - running[:, :-4]).max(axis=1) / (spectrum.sum(axis=1) + _NOISE_POWER)
    return result


class AbnormalMotionModel(FeatureModel):
    """Scores three seconds of motion with Hu's cascade. Higher is stranger."""

    feature_set = "motion segments"
    columns = 1

    def __init__(self, part: Part) -> None:
        self._cascade = Cascade(part)
        thresholds = msgspec.convert(part.settings["thresholds"], Thresholds)
        self.adapted_models = AdaptedModels(self._cascade.hmm, thresholds)

    def describe(self, windows: Windows) -> tuple[Ints, Floats]:
        real, accel_g = windows.last(LENGTH)
        return real.nonzero()[0], motion_segments(accel_g).values if len(accel_g) else np.empty(0)

    def judge(self, features: Floats) -> Floats:
        return self._cascade.score(Segments.whole(features))[:, None]
