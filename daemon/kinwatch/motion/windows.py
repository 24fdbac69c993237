"""The one shape in which every model sees motion: the last six seconds, once a second."""

from collections.abc import Sequence

import msgspec
import numpy as np

from kinwatch.domain.arrays import Bools, Floats, Ints

RATE_HZ = 50
HOP = RATE_HZ  # samples from one window's end to the next
LENGTH = 6 * RATE_HZ
# After a stretch ends, windows slide on this far, so that its last impact is judged like any other.
OVERRUN = 3 * HOP

_UNPADDED = np.zeros(1, int)


class Windows(msgspec.Struct, frozen=True):
    """Windows of any streams. Where one reaches past its stretch, the edge sample is repeated."""

    accel_g: Floats  # (n, LENGTH, 3) float32
    padded_before: Ints  # (n,) samples that lie before the start of the stretch
    padded_after: Ints  # (n,) samples that lie after its end

    def __len__(self) -> int:
        return len(self.accel_g)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Windows":
        return Windows(self.accel_g[rows], self.padded_before[rows], self.padded_after[rows])

    def last(self, length: int) -> tuple[Bools, Floats]:
        """Which windows end in `length` real samples, and those samples: (n,), (real, length, 3)."""
        real = (self.padded_before <= LENGTH - length) & (self.padded_after == 0)
        latest_g = self.accel_g[:, LENGTH - length :]
        return real, latest_g if np.count_nonzero(real) == len(real) else latest_g[real]

    @staticmethod
    def join(parts: Sequence["Windows"]) -> "Windows":
        if len(parts) == 1:
            return parts[0]
        return Windows(
            np.concatenate([part.accel_g for part in parts]),
            np.concatenate([part.padded_before for part in parts]),
            np.concatenate([part.padded_after for part in parts]),
        )


def cut_windows(accel_g: Floats, *, offset: int = 0, done: int = 0, overrun: bool = False) -> Windows:
    """Cut a stretch at RATE_HZ into windows that end after HOP, 2 HOP, ... samples.

    `accel_g` may lack the first `offset` samples of the stretch, if the first `done` windows are left out.
    The windows are views of one array, so hours of them cost no more than the samples.
    """
    total = offset + len(accel_g)
    count = -(-(total + OVERRUN - HOP) // HOP) if overrun else total // HOP
    end = count * HOP - offset
    if count == done + 1 and LENGTH <= end <= len(accel_g):  # as with nearly every live message
        return Windows(accel_g[None, end - LENGTH : end], _UNPADDED, _UNPADDED)
    ends = np.arange(done + 1, count + 1) * HOP
    if not len(ends):
        return Windows(np.empty((0, LENGTH, 3), np.float32), ends, ends)
    covered = accel_g.take(np.arange(ends[0] - LENGTH - offset, ends[-1] - offset), axis=0, mode="clip")
    row, axis = covered.strides
    views = np.ndarray((len(ends), LENGTH, 3), covered.dtype, covered, strides=(HOP * row, row, axis))
    views.flags.writeable = False
    return Windows(views, np.maximum(LENGTH - ends, 0), np.maximum(ends - total, 0))
