"""The same motion as another device would have recorded it: turned, resampled, clipped and rounded."""

from dataclasses import dataclass, field, replace

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch.motion.resampling import grid_length, resample, taps_for
from kinwatch.motion.windows import RATE_HZ
from kinwatch_training.fitting.stretches import Stretch
from kinwatch_training.recordings import WearableRecording

RATES_HZ = (12.5, 20.0, 25.0, 32.0, 50.0, 100.0, 200.0)
RANGES_G = (2.0, 4.0, 8.0, 16.0)
_FILTER_TAPS = 4


@dataclass(frozen=True)
class SimulatedDevice:
    """An accelerometer, and how it is worn. The default changes nothing in data at RATE_HZ."""

    rate_hz: float = RATE_HZ
    range_g: float = np.inf  # each axis clips here
    step_g: float = 0.0  # values are rounded to this
    turn: Floats = field(default_factory=lambda: np.eye(3))  # a rotation matrix
    filtered: bool = False  # averages over each sample's period, where others take an instant
    gain: Floats | float = 1.0  # errors of calibration, for each axis
    offset_g: Floats | float = 0.0

    def sense(self, elapsed_s: Floats, accel_g: Floats) -> tuple[Floats, Floats]:
        """This device's sample times and values over one stretch whose times start at 0."""
        times_s = np.arange(int(elapsed_s[-1] * self.rate_hz + 1e-3) + 1) / self.rate_hz
        taps = _FILTER_TAPS if self.filtered else 1
        sensed = np.zeros((len(times_s), 3))
        for shift_s in (np.arange(taps) - (taps - 1) / 2) / (taps * self.rate_hz):
            for axis in range(3):
                sensed[:, axis] += np.interp(times_s + shift_s, elapsed_s, accel_g[:, axis])
        sensed = sensed @ (self.turn.T / taps) * self.gain + self.offset_g
        if self.step_g:
            sensed = np.round(sensed / self.step_g) * self.step_g
        return times_s, sensed.clip(-self.range_g, self.range_g).astype(np.float32)


def random_turn(rng: np.random.Generator) -> Floats:
    """A rotation matrix, uniform over all rotations."""
    basis, triangle = np.linalg.qr(rng.normal(size=(3, 3)))
    basis = basis * np.sign(np.diag(triangle))
    turn: Floats = basis * np.linalg.det(basis)
    return turn


def random_device(rng: np.random.Generator) -> SimulatedDevice:
    """Any device that kinwatch accepts, worn any way round, and calibrated as well as cheap ones are."""
    return SimulatedDevice(
        rate_hz=float(rng.choice(RATES_HZ)),
        range_g=float(rng.choice(RANGES_G)),
        step_g=1 / float(rng.choice((64, 256, 1024))),
        turn=random_turn(rng),
        filtered=bool(rng.integers(2)),
        gain=rng.normal(1, 0.02, 3),
        offset_g=rng.normal(0, 0.03, 3),
    )


def copy_stretch(stretch: Stretch, device: SimulatedDevice) -> Stretch:
    """The stretch as it would come out of the daemon's resampler, had `device` recorded it."""
    elapsed_s, accel_g = device.sense(np.arange(len(stretch.accel_g)) / RATE_HZ, stretch.accel_g)
    stop = grid_length(elapsed_s[-1])
    return replace(stretch, accel_g=resample(elapsed_s, accel_g, 0, stop, taps_for(device.rate_hz)))


def copy_recording(recording: WearableRecording, device: SimulatedDevice) -> WearableRecording:
    """The recording as `device` would have made it, with the same gaps and labels."""
    times_s, accel_g = [], []
    for samples in recording.between_gaps():
        elapsed_s, sensed_g = device.sense(samples.times_s - samples.times_s[0], samples.accel_g)
        times_s.append(samples.times_s[0] + elapsed_s)
        accel_g.append(sensed_g)
    return replace(recording, times_s=np.concatenate(times_s), accel_g=np.concatenate(accel_g))
