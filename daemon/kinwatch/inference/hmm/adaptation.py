"""A model of one abnormal event, adapted from the general model in closed form."""

from dataclasses import replace

from kinwatch.inference.hmm.filtering import smooth
from kinwatch.inference.hmm.model import Hmm
from kinwatch.inference.hmm.segments import Segments

STRENGTH = 4.0  # steps in a state that move it half way to the segment


def adapt(general: Hmm, segment: Segments, strength: float = STRENGTH) -> Hmm:
    """The MAP estimate of the emissions from a single segment, which is too short to teach transitions."""
    (occupancy,) = smooth(general, segment).occupancy
    return replace(general, emissions=general.emissions.adapted(segment.values[0], occupancy, strength))
