"""Ordinary motion for anyone: the personal fit, on many people's trials and shifts with no fall in them."""

from collections.abc import Mapping, Sequence

from kinwatch.domain.positions import Position
from kinwatch.models.part import Part
from kinwatch_training.abnormal.personal import fit_abnormal
from kinwatch_training.datasets.wearables import Person
from kinwatch_training.fitting.stretches import stretches_of, without_label

# motionsense never sits down or lies down, so the pocket borrows that from the waist.
SETS: dict[Position, tuple[str, ...]] = {
    "wrist": ("weda", "nurses"),
    "waist": ("sisfall",),
    "pocket": ("motionsense", "sisfall"),
}


def fit_starter_abnormal(
    people_by_set: Mapping[str, Sequence[Person]], position: Position, seed: int = 0
) -> Part:
    recordings = (person.recording for name in SETS[position] for person in people_by_set[name])
    stretches = list(without_label(stretches_of(recordings), "fall"))
    return fit_abnormal(stretches, position=position, seed=seed).part
