"""What every fit returns, or raises."""

from dataclasses import dataclass

from kinwatch.inference.part import Part


@dataclass(frozen=True)
class Fitted:
    part: Part
    summary: list[str]  # plain sentences: what was fitted, and how it scored on data held out


class TooLittleDataError(Exception):
    """The recordings do not allow this part. The message says what there is and what is needed."""
