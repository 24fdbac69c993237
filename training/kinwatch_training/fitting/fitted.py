"""What every fit returns, or raises."""

from dataclasses import dataclass

from kinwatch.models.part import Part
from kinwatch_training.hdp_hmm.beam import Sweeps


@dataclass(frozen=True)
class Fitted:
    """One fitted part of a bundle, with a summary for the user."""

    part: Part
    summary: list[str]  # plain sentences: what was fitted, and how it scored on data held out
    sweeps: tuple[Sweeps, ...] = ()  # of the sampler's chains, if it has any


class TooLittleDataError(Exception):
    """The recordings do not allow this part. The message says what there is and what is needed."""
