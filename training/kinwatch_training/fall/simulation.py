"""Simulated impacts: a device that is dropped or put down hard, which no public set labels, and a body.

Were only the mishaps simulated, a network would learn that whatever is clean and ends still is no fall.
But a faint is just that: nobody flails or stirs.
"""

from typing import Literal, TypeAlias

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinwatch.domain.arrays import Floats
from kinwatch.motion.windows import RATE_HZ
from kinwatch_training.fitting.augment import SimulatedDevice, random_turn
from kinwatch_training.recordings import WearableRecording

Mishap: TypeAlias = Literal["dropped", "put down hard"]
MISHAPS: tuple[Mishap, ...] = ("dropped", "put down hard")

_FINE_HZ = 400  # a knock is far shorter than a sample
_GRAVITY_M_S2 = 9.81


def simulate_mishap(
    mishap: Mishap, carried_g: Floats, device: SimulatedDevice, rng: np.random.Generator, rest_s: float = 4.0
) -> WearableRecording:
    """Real motion at RATE_HZ, then the mishap, then a stillness beyond any body's."""
    carried_g = _finely(carried_g)
    resting_g = random_turn(rng)[0]
    if mishap == "dropped":
        landing = _bounces(np.sqrt(2 * _GRAVITY_M_S2 * rng.uniform(0.3, 1.5)), resting_g, rng, falls=True)
    else:
        lowering_g = np.linspace(carried_g[-1], resting_g, round(rng.uniform(0.3, 1.2) * _FINE_HZ))
        landing = [lowering_g, *_bounces(rng.uniform(0.2, 1.0), resting_g, rng, falls=False)]
    accel_g = np.concatenate([carried_g, *landing, np.tile(resting_g, (round(rest_s * _FINE_HZ), 1))])
    return _recorded(accel_g, device, rng)


def simulate_collapse(
    carried_g: Floats, device: SimulatedDevice, rng: np.random.Generator
) -> tuple[WearableRecording, float]:
    """Real motion at RATE_HZ, then a body that goes down and stays there. Also when it lands, in seconds.

    Unlike a device alone, it is never quite weightless, lands over a tenth of a second, and does not bounce.
    """
    upright_g = carried_g[-RATE_HZ // 2 :].mean(axis=0)
    upright_g /= np.linalg.norm(upright_g)
    falling_s, landing_s = rng.uniform(0.3, 0.9), rng.uniform(0.08, 0.25)
    time_s = np.arange(-falling_s, 4.0, 1 / _FINE_HZ)  # from the landing
    fallen = np.minimum(time_s / falling_s + 1, 1)
    turned = np.minimum((time_s + falling_s) / (falling_s + rng.uniform(0, 0.3)), 1) ** rng.uniform(1, 3)
    axis = np.cross(upright_g, rng.normal(size=3))
    turn_rad = np.radians(rng.uniform(60, 115)) * axis / np.linalg.norm(axis)
    gravity_g = Rotation.from_rotvec(np.outer(turned, turn_rad)).apply(upright_g)
    lightness = rng.uniform(0.45, 0.9) * fallen ** rng.uniform(0.1, 1.5) * (time_s < 0)
    landing = np.sin(np.pi * np.clip(time_s / landing_s, 0, 1))
    weight = gaussian_filter1d(1 - lightness, rng.uniform(0.005, 0.04) * _FINE_HZ, mode="nearest")
    wobble = gaussian_filter1d(rng.normal(size=gravity_g.shape), rng.uniform(0.01, 0.04) * _FINE_HZ, axis=0)
    settling = (time_s > 0) * np.exp(-np.abs(time_s) / rng.uniform(0.1, 0.4))
    falling_g = (
        gravity_g * weight[:, None]
        + np.outer(rng.uniform(2, 6) * landing, gravity_g[-1] + rng.normal(0, 0.3, 3))
        + wobble / wobble.std() * rng.uniform(0, 0.6) * settling[:, None]
    )
    recording = _recorded(np.concatenate([_finely(carried_g), falling_g]), device, rng)
    return recording, len(carried_g) / RATE_HZ + falling_s


def _finely(accel_g: Floats) -> Floats:
    return SimulatedDevice(_FINE_HZ).sense(np.arange(len(accel_g)) / RATE_HZ, accel_g)[1]


def _recorded(fine_g: Floats, device: SimulatedDevice, rng: np.random.Generator) -> WearableRecording:
    noisy_g = fine_g + rng.normal(0, rng.uniform(0.001, 0.006), fine_g.shape)
    return WearableRecording(*device.sense(np.arange(len(noisy_g)) / _FINE_HZ, noisy_g))


def _bounces(speed_m_s: float, resting_g: Floats, rng: np.random.Generator, *, falls: bool) -> list[Floats]:
    """Flights and knocks, each weaker than the last. A hand that holds on lets it bounce little."""
    restitution = rng.uniform(0.1, 0.5) if falls else rng.uniform(0, 0.2)
    knock = np.hanning(round(rng.uniform(0.01, 0.06) * _FINE_HZ) + 2)[1:-1]  # from tiles to carpet
    pieces = [_flight(speed_m_s / _GRAVITY_M_S2, rng)] if falls else []
    while speed_m_s > 0.1:
        area_g = (1 + restitution) * speed_m_s / _GRAVITY_M_S2 * _FINE_HZ
        direction = random_turn(rng)[0] if falls else resting_g + rng.normal(0, 0.3, 3)
        pieces.append(resting_g + np.outer(knock * area_g / knock.sum(), direction))
        speed_m_s *= restitution
        pieces.append(_flight(2 * speed_m_s / _GRAVITY_M_S2, rng))
    return pieces


def _flight(duration_s: float, rng: np.random.Generator) -> Floats:
    """Weightless, but for the pull of its spin."""
    return np.tile(rng.normal(0, rng.uniform(0.01, 0.15), 3), (round(duration_s * _FINE_HZ), 1))
