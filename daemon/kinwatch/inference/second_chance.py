"""Hu's third phase: a suspicious segment is held against the general model and the abnormal ones."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import msgspec
import numpy as np

from kinwatch.clock import DAY_S
from kinwatch.inference.hmm.adaptation import adapt
from kinwatch.inference.hmm.emissions import emissions_from
from kinwatch.inference.hmm.filtering import log_likelihood
from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments

MAX_TYPES = 8
EXPIRY_S = 30 * DAY_S  # since a type was last seen
_FAMILIAR = 0.7  # of the segment's own gain, which a known type must reach to claim it


class Thresholds(msgspec.Struct, frozen=True):
    suspicious: float  # a lower score is normal
    certain: float  # a higher one gets no second chance
    margin: float  # in between, an abnormal model must beat the general one by this log-likelihood


class AbnormalType(msgspec.Struct):
    """The emissions of one adapted model."""

    emissions: dict[str, np.ndarray]
    seen_s: float


class Classification(Enum):
    NORMAL = auto()
    NEW = auto()
    REPEAT = auto()  # as abnormal as the first time: a second fall is no less of one


@dataclass(frozen=True)
class AdaptedModels:
    general: Hmm
    thresholds: Thresholds

    def judge(
        self, segment: Segments, score: float, known: list[AbnormalType], time_s: float
    ) -> Classification:
        """Decide on one segment, and bring `known` up to date."""
        if score < self.thresholds.suspicious:
            return Classification.NORMAL
        known[:] = [each for each in known if time_s - each.seen_s < EXPIRY_S]
        adapted = adapt(self.general, segment)
        models = [
            adapted,
            *(replace(self.general, emissions=emissions_from(each.emissions)) for each in known),
        ]
        own, *others = gains(self.general, models, segment)
        if score < self.thresholds.certain and max([own, *others]) < self.thresholds.margin:
            return Classification.NORMAL
        if others and max(others) >= _FAMILIAR * own:
            known[int(np.argmax(others))].seen_s = time_s
            return Classification.REPEAT
        if len(known) >= MAX_TYPES:
            del known[int(np.argmin([each.seen_s for each in known]))]
        known.append(AbnormalType(adapted.emissions.arrays(), time_s))
        return Classification.NEW

    def likest(self, segment: Segments, examples: list[Segments]) -> int | None:
        """Which example the segment is a repeat of, if any."""
        if not examples:
            return None
        own, *others = gains(
            self.general, [adapt(self.general, each) for each in (segment, *examples)], segment
        )
        return int(np.argmax(others)) if max(others) >= _FAMILIAR * own else None


def gains(general: Hmm, models: list[Hmm], segment: Segments) -> list[float]:
    """How much likelier one segment is under each model than under the general one, in nats."""
    (baseline,) = log_likelihood(general, segment)
    return [float(log_likelihood(model, segment)[0] - baseline) for model in models]
