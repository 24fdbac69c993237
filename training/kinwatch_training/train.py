"""Recordings to a bundle: every part that they allow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from kinwatch.inference.part import Part
from kinwatch.positions import Position
from kinwatch_training.fitting.abnormal import fit_abnormal
from kinwatch_training.fitting.activity import fit_activity
from kinwatch_training.fitting.fitted import Fitted, TooLittleDataError
from kinwatch_training.progress import Progress, quietly
from kinwatch_training.recordings import WearableRecording
from kinwatch_training.stretches import stretches_of, without_label


@dataclass
class Trained:
    """Each by the name of the part."""

    parts: dict[str, Part] = field(default_factory=dict)
    summaries: dict[str, list[str]] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)  # why it could not be fitted

    def attempt(self, name: str, fit: Callable[[], Fitted]) -> None:
        try:
            fitted = fit()
        except TooLittleDataError as error:
            self.lacking[name] = str(error)
        else:
            self.parts[name], self.summaries[name] = fitted.part, fitted.summary


def train_wearable(
    recordings: Sequence[WearableRecording],
    position: Position,
    *,
    seed: int = 0,
    progress: Progress = quietly,
) -> Trained:
    stretches = list(without_label(stretches_of(recordings), "fall"))
    trained = Trained()
    trained.attempt("activity", partial(fit_activity, stretches, seed=seed, progress=progress))
    trained.attempt("abnormal", partial(fit_abnormal, stretches, seed=seed, progress=progress))
    return trained
