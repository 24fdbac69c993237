"""Short sequences of observations, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinwatch.arrays import Bools, Ints

# Vectors of floats along the last axis for Gaussian emissions; integer symbols for discrete ones.
Observations: TypeAlias = NDArray[Any]


@dataclass(frozen=True, slots=True)
class Segments:
    """Each holds at least one observation. What pads the shorter ones has no effect."""

    values: Observations  # (n, steps, features) or (n, steps)
    lengths: Ints  # (n,)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Segments":
        return Segments(self.values[rows], self.lengths[rows])

    @property
    def real(self) -> Bools:
        """(n, steps): False for padding."""
        return np.arange(self.values.shape[1]) < self.lengths[:, None]

    @staticmethod
    def whole(values: Observations) -> "Segments":
        """Segments that all have the same length."""
        return Segments(values, np.full(len(values), values.shape[1]))

    @staticmethod
    def padded(sequences: Sequence[Observations]) -> "Segments":
        lengths = np.array([len(sequence) for sequence in sequences])
        joined = np.concatenate(sequences)
        segments = Segments(np.zeros((len(lengths), lengths.max(), *joined.shape[1:]), joined.dtype), lengths)
        segments.values[segments.real] = joined
        return segments
