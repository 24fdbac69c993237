"""Three seconds of motion as six frames of features. None depends on how the device is turned."""

import numpy as np

from kinwatch.arrays import Bools, Floats
from kinwatch.inference.hmm.segments import Segments
from kinwatch.inference.windows import RATE_HZ

LENGTH = 3 * RATE_HZ
FRAME = RATE_HZ // 2
ENERGY, PITCH, TURN, VIGOUR, TREMOR, JOLT = range(6)
LASTING = 6  # windows in a row: anyone shakes a bottle, or makes an odd gesture, for a moment

_NOISE_G = 0.05  # less than this is stillness, on any sensor
_STEP_NOISE_G = 0.012  # and from one sample to the next
_UNTURNED = 0.3  # a jolt with no change of posture counts this much; with a right angle, 1.7
_TREMOR_BINS = slice(3 * LENGTH // RATE_HZ, 13 * LENGTH // RATE_HZ)  # 3 to 13 Hz, above any gait's step
_TAPER = np.hanning(LENGTH).astype(np.float32)


def motion_segments(accel_g: Floats) -> Segments:
    """From (n, LENGTH, 3) samples to (n, 6, 6) features."""
    axes = np.ascontiguousarray(accel_g.transpose(2, 0, 1), dtype=np.float32)
    frames = axes.reshape(3, len(accel_g), LENGTH // FRAME, FRAME)
    means = frames.mean(axis=3)
    shake_g = _root_mean_square(frames - means[..., None])
    step_g = _root_mean_square(np.diff(frames, axis=3))
    usual_g = np.median(shake_g, axis=1, keepdims=True)

    turns = _chord(means[..., 1:], means[..., :-1])
    posture_change = _chord(means[..., :2].sum(axis=2), means[..., -2:].sum(axis=2))
    features = np.empty((*shake_g.shape, 6))
    features[..., ENERGY] = np.log(shake_g + _NOISE_G)
    features[..., PITCH] = np.log((step_g + _STEP_NOISE_G) / (shake_g + _NOISE_G))
    features[..., TURN] = np.hstack([turns[:, :1], turns])
    features[..., VIGOUR] = _sustained(shake_g + step_g)
    features[..., TREMOR] = _purity(axes)[:, None] ** 4
    features[..., JOLT] = np.maximum(shake_g - usual_g, 0) * (posture_change[:, None] + _UNTURNED)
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


def _sustained(values: Floats) -> Floats:
    """Each frame's value, but no more than half of the frames reach."""
    result: Floats = np.minimum(values, np.median(values, axis=1, keepdims=True))
    return result


def _root_mean_square(frames: Floats) -> Floats:
    result: Floats = np.sqrt(np.einsum("anfs,anfs->nf", frames, frames) / frames.shape[3])
    return result


def _chord(one: Floats, other: Floats) -> Floats:
    """The distance between two directions, from 0 to 2. Near free fall there is no direction to speak of."""
    one, other = (vector / np.maximum(np.linalg.norm(vector, axis=0), 0.3) for vector in (one, other))
    result: Floats = np.linalg.norm(one - other, axis=0)
    return result


def _purity(axes: Floats) -> Floats:
    """The share of the motion's power in its strongest band of 1.3 Hz among a tremor's frequencies."""
    spectrum = np.fft.rfft((axes - axes.mean(axis=2, keepdims=True)) * _TAPER)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=0)
    running = power[:, _TREMOR_BINS].cumsum(axis=1)
    noise = _NOISE_G**2 * LENGTH * (_TAPER**2).sum() / 8  # the power of a signal of half _NOISE_G
    result: Floats = (running[:, 4:] - running[:, :-4]).max(axis=1) / (power.sum(axis=1) + noise)
    return result
