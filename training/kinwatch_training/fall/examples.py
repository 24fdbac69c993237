"""Turns a person's recordings into examples of impacts, on many devices and with many endings."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinwatch.detectors.fall.features import impact_features
from kinwatch.detectors.fall.impacts import REACH, find_impacts, length
from kinwatch.domain.arrays import Bools, Floats, Ints
from kinwatch.domain.time import MINUTE_S
from kinwatch.motion.resampling import grid_length, resample
from kinwatch.motion.windows import HOP, LENGTH, RATE_HZ
from kinwatch_training.datasets.wearables import Person
from kinwatch_training.fall.simulation import MISHAPS, simulate_collapse, simulate_mishap
from kinwatch_training.fitting.augment import copy_stretch, random_device
from kinwatch_training.fitting.stretches import Stretch, stretches_of

_PIECE = round(10 * MINUTE_S * RATE_HZ)  # a shift changes device this often
_SAME_IMPACT = round(0.8 * RATE_HZ)
_BATCH = 128


@dataclass(frozen=True)
class Source:
    """How one data set is turned into examples."""

    name: str
    least_g: float
    copies: float = 0  # of each stretch on average, on random devices, beside the original
    fall_copies: int = 0
    most_per_stretch: int | None = None  # or the steps of one jog outnumber every other kind of impact
    simulated: int = 0  # mishaps for each person, and as many collapses
    thigh: bool = False  # make waist data look like a pocket's


@dataclass(frozen=True)
class ImpactExamples:
    """The features of one person's impacts, each marked as a fall or not."""

    features: Floats  # (n, columns)
    is_fall: Bools
    original: Bools  # as it was recorded, so that it can count as a false alarm
    duration_s: float  # of the recordings with no fall


@dataclass(frozen=True)
class _Clips:
    accel_g: Floats  # (n, 2 REACH, 3)
    unseen: Ints
    is_fall: Bools
    original: Bools


def examples_of(person: Person, source: Source, seed: int) -> ImpactExamples:
    """The same whoever else is in the fit, so that folds can share them."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{source.name}/{person.name}".encode())])
    found: list[_Clips] = []
    everyday: list[Stretch] = []
    for trial in person.trials:
        for stretch in _pieces(stretches_of([trial.recording])):
            if trial.label == "fall":
                found += _fall_clips(stretch, source, rng)
            else:
                found += _everyday_clips(stretch, source, rng)
                everyday.append(stretch)
    found += _simulated_clips(everyday, source, rng)
    clips = _Clips(
        *(np.concatenate([getattr(each, field.name) for each in found]) for field in fields(_Clips))
    )
    if source.thigh:
        _swing(clips, ~clips.is_fall & (rng.random(len(clips.unseen)) < 0.6), (-1.2, -0.7), rng)
    _vary_edges(clips, rng)
    batches = [slice(start, start + _BATCH) for start in range(0, len(clips.unseen), _BATCH)]
    features = [impact_features(clips.accel_g[batch], clips.unseen[batch]) for batch in batches]
    duration_s = sum(stretch.duration_s for stretch in everyday)
    return ImpactExamples(np.concatenate(features), clips.is_fall, clips.original, duration_s)


def hardest_impact(accel_g: Floats) -> int:
    """The sample at which a trial's fall is taken to land."""
    return int(gaussian_filter1d(length(accel_g), 2.5).argmax())


def _pieces(stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    for stretch in stretches:
        for start in range(0, len(stretch.accel_g) - HOP, _PIECE):
            yield stretch.piece(start, start + _PIECE)


def _impacts(stretch: Stretch, least_g: float, *, is_fall: bool, original: bool) -> tuple[Ints, _Clips]:
    """The sample of the stretch at which each lies, and the clips."""
    impacts = find_impacts(stretch.windows(overrun=True), least_g)
    count = len(impacts.rows)
    clips = _Clips(impacts.clips_g, impacts.unseen, np.full(count, is_fall), np.full(count, original))
    return (impacts.rows + 1) * HOP - LENGTH + impacts.samples, clips


def _take(clips: _Clips, rows: Ints) -> _Clips:
    return _Clips(clips.accel_g[rows], clips.unseen[rows], clips.is_fall[rows], clips.original[rows])


def _fall_clips(stretch: Stretch, source: Source, rng: np.random.Generator) -> Iterator[_Clips]:
    """Only the landing: nothing says whether the trial's other impacts are part of the fall."""
    for _ in range(source.fall_copies):
        acted = _on_another_body(stretch, rng)
        copy = copy_stretch(acted, random_device(rng))
        samples, clips = _impacts(copy, source.least_g, is_fall=True, original=False)
        yield _take(clips, np.flatnonzero(np.abs(samples - hardest_impact(acted.accel_g)) <= _SAME_IMPACT))


def _everyday_clips(stretch: Stretch, source: Source, rng: np.random.Generator) -> Iterator[_Clips]:
    count = int(source.copies + rng.random())
    copies = (copy_stretch(_on_another_body(stretch, rng), random_device(rng)) for _ in range(count))
    for version in (stretch, *copies):
        samples, clips = _impacts(version, source.least_g, is_fall=False, original=version is stretch)
        yield _take(clips, rng.permutation(len(samples))[: source.most_per_stretch])


def _simulated_clips(
    everyday: Sequence[Stretch], source: Source, rng: np.random.Generator
) -> Iterator[_Clips]:
    for number in range(source.simulated):
        carried_g = everyday[int(rng.integers(len(everyday)))].accel_g[: rng.integers(2 * HOP, 4 * HOP)]
        recording = simulate_mishap(MISHAPS[number % len(MISHAPS)], carried_g, random_device(rng), rng)
        samples, clips = _impacts(stretches_of([recording])[0], source.least_g, is_fall=False, original=False)
        yield _take(clips, np.flatnonzero(samples >= len(carried_g)))
        recording, landing_s = simulate_collapse(carried_g, random_device(rng), rng)
        samples, clips = _impacts(stretches_of([recording])[0], source.least_g, is_fall=True, original=False)
        yield _take(clips, np.flatnonzero(np.abs(samples / RATE_HZ - landing_s) < 0.3))


def _on_another_body(stretch: Stretch, rng: np.random.Generator) -> Stretch:
    """Slower or faster, and softer or harder: the old and frail do not move as young actors do."""
    elapsed_s = np.arange(len(stretch.accel_g)) / RATE_HZ * rng.uniform(0.87, 1.2)
    accel_g = resample(elapsed_s, stretch.accel_g, 0, grid_length(elapsed_s[-1]), 1)
    gravity_g = gaussian_filter1d(accel_g, 0.3 * RATE_HZ, axis=0, truncate=2.5)
    return replace(stretch, accel_g=gravity_g + rng.uniform(0.75, 1.2) * (accel_g - gravity_g))


def _vary_edges(clips: _Clips, rng: np.random.Generator) -> None:
    """Actors start calmly and end lying still. Vary both ends of the copies, so that neither is relied on."""

    def some(of_falls: float, of_others: float) -> Bools:
        return ~clips.original & (
            rng.random(len(clips.unseen)) < np.where(clips.is_fall, of_falls, of_others)
        )

    def sample_at(from_s: float, to_s: float) -> int:
        return REACH + round(rng.uniform(from_s, to_s) * RATE_HZ)

    _swing(clips, some(0.15, 0.15), (0.6, 1.4), rng)  # turns over at once
    for row in np.flatnonzero(some(0.05, 0.02)):  # comes down from a height
        clips.accel_g[row, sample_at(-0.6, -0.35) : REACH - 5] *= rng.uniform(0.05, 0.3)
    for row in np.flatnonzero(some(0.15, 0.15)):  # the stretch has only just begun
        first = sample_at(-2, -1.2)
        clips.accel_g[row, :first] = clips.accel_g[row, first]
    for row in np.flatnonzero(some(0.08, 0.02)):  # lies perfectly still
        first = sample_at(0.6, 1.6)
        resting_g = clips.accel_g[row, first:].mean(axis=0)
        clips.accel_g[row, first:] = resting_g / length(resting_g)
    # A stream that dies just after an impact is itself a sign of a fall, so other impacts get fewer of these.
    for row in np.flatnonzero(some(0.15, 0.05)):
        last = min(sample_at(0.1, 1.9), 2 * REACH - 1 - clips.unseen[row])
        clips.accel_g[row, last:] = clips.accel_g[row, last]
        clips.unseen[row] = 2 * REACH - 1 - last


def _swing(clips: _Clips, chosen: Bools, starts_s: tuple[float, float], rng: np.random.Generator) -> None:
    """Tilt the device by up to a right angle within about a second, as a thigh does on sitting down."""
    time_s = np.arange(-REACH, REACH) / RATE_HZ
    for row in np.flatnonzero(chosen & (clips.unseen == 0)):
        axis = np.cross(clips.accel_g[row].mean(axis=0), rng.normal(size=3))
        done = ((time_s - rng.uniform(*starts_s)) / rng.uniform(0.7, 1.3)).clip(0, 1)
        angles = (1 - np.cos(np.pi * done)) / 2 * np.radians(rng.uniform(40, 100))
        turns = Rotation.from_rotvec(np.outer(angles, axis / length(axis)))
        clips.accel_g[row] = turns.apply(clips.accel_g[row])
