"""A device that is dropped, or put down hard. No public recording labels these, so they are simulated."""

from typing import Literal, TypeAlias

import numpy as np

from kinwatch.arrays import Floats
from kinwatch.inference.windows import RATE_HZ
from kinwatch_training.augment import Device, random_turn
from kinwatch_training.recordings import WearableRecording

Mishap: TypeAlias = Literal["dropped", "put down hard"]
MISHAPS: tuple[Mishap, ...] = ("dropped", "put down hard")

_FINE_HZ = 400  # a knock is far shorter than a sample
_GRAVITY_M_S2 = 9.81


def simulate_mishap(
    mishap: Mishap, carried_g: Floats, device: Device, rng: np.random.Generator, rest_s: float = 4.0
) -> WearableRecording:
    """Real motion at RATE_HZ, then the mishap, then a stillness beyond any body's."""
    _, carried_g = Device(_FINE_HZ).sense(np.arange(len(carried_g)) / RATE_HZ, carried_g)
    resting_g = random_turn(rng)[0]
    if mishap == "dropped":
        landing = _bounces(np.sqrt(2 * _GRAVITY_M_S2 * rng.uniform(0.3, 1.5)), resting_g, rng, falls=True)
    else:
        lowering_g = np.linspace(carried_g[-1], resting_g, round(rng.uniform(0.3, 1.2) * _FINE_HZ))
        landing = [lowering_g, *_bounces(rng.uniform(0.2, 1.0), resting_g, rng, falls=False)]
    accel_g = np.concatenate([carried_g, *landing, np.tile(resting_g, (round(rest_s * _FINE_HZ), 1))])
    accel_g += rng.normal(0, rng.uniform(0.001, 0.006), accel_g.shape)
    return WearableRecording(*device.sense(np.arange(len(accel_g)) / _FINE_HZ, accel_g))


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
