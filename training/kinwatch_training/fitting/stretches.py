"""Recordings as the models are fitted on them: through the daemon's own resampling and windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kinwatch.domain.arrays import Floats, Strings
from kinwatch.motion.resampling import grid_length, resample, taps_for
from kinwatch.motion.windows import HOP, RATE_HZ, Windows, cut_windows
from kinwatch_training.recordings import Labels, WearableRecording


@dataclass(frozen=True)
class Stretch:
    """Motion with no gap in it, at RATE_HZ."""

    start_s: float
    accel_g: Floats  # (n, 3) float32
    labels: Labels = field(default_factory=Labels)
    source: int = 0  # which recording it came from

    @property
    def duration_s(self) -> float:
        return len(self.accel_g) / RATE_HZ

    def windows(self, *, overrun: bool = False) -> Windows:
        return cut_windows(self.accel_g, overrun=overrun)

    def window_labels(self, length: int) -> Strings:
        """For each of `windows()`, the label that holds over its last `length` samples, or an empty one."""
        ends = np.arange(1, len(self.accel_g) // HOP + 1) * HOP
        # Half a sample late, so that rounding cannot put the first sample before its own label.
        return self.labels.throughout(
            self.start_s + (np.maximum(ends - length, 0) + 0.5) / RATE_HZ,
            self.start_s + (ends - 0.5) / RATE_HZ,
        )

    def piece(self, start: int, stop: int) -> "Stretch":
        return replace(self, start_s=self.start_s + start / RATE_HZ, accel_g=self.accel_g[start:stop])


def stretches_of(recordings: Iterable[WearableRecording]) -> list[Stretch]:
    stretches = []
    for source, recording in enumerate(recordings):
        for samples in recording.between_gaps():
            start_s = float(samples.times_s[0])
            elapsed_s = samples.times_s - start_s
            stop = grid_length(elapsed_s[-1])
            accel_g = resample(elapsed_s, samples.accel_g, 0, stop, taps_for(samples.rate_hz))
            stretches.append(Stretch(start_s, accel_g, recording.labels, source))
    return stretches


def without_label(stretches: Iterable[Stretch], label: str) -> Iterator[Stretch]:
    """What is left when every run of a label, in any case, is cut out."""
    for stretch in stretches:
        labels, length = stretch.labels, len(stretch.accel_g)
        first, last = np.searchsorted(
            labels.starts_s[1:], stretch.start_s + np.array([0.5, length - 0.5]) / RATE_HZ
        )
        inner = np.round((labels.starts_s[first + 1 : last + 1] - stretch.start_s) * RATE_HZ).astype(int)
        bounds = np.concatenate([[0], inner, [length]])
        kept = np.strings.lower(labels.names[first : last + 1]) != label
        edges = bounds[np.flatnonzero(np.diff(kept, prepend=False, append=False))]
        yield from (
            stretch.piece(start, stop) for start, stop in edges.reshape(-1, 2).tolist() if stop > start
        )
