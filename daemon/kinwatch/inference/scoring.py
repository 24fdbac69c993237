"""The engine's second pass: all windows that are ready, in one batch for each model."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from kinwatch.inference.models import Models
from kinwatch.inference.part import WindowModel
from kinwatch.inference.stream import Cut
from kinwatch.inference.windows import Windows

_MAX_BATCH = 128  # larger is no faster, and the peak of memory grows with it


def score_cuts(cuts: Iterable[tuple[Cut, Models]]) -> dict[WindowModel, Exception]:
    """Fill in each cut's scores. Returns the models that failed; the others are not held up."""
    batches: dict[tuple[str, WindowModel], list[Cut]] = defaultdict(list)
    for cut, models in cuts:
        for part, model in models.items():
            batches[part, model].append(cut)
    failures = {}
    for (part, model), batch in batches.items():
        windows = Windows.join([cut.windows for cut in batch])
        try:
            starts = range(0, len(windows), _MAX_BATCH)
            rows = np.concatenate([model.score(windows[start : start + _MAX_BATCH]) for start in starts])
        except Exception as error:
            failures[model] = error
            continue
        start = 0
        for cut in batch:
            cut.scores[part] = rows[start : start + len(cut.windows)]
            start += len(cut.windows)
    return failures
