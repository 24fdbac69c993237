"""What a protocol is given: the data, how thorough to be, and the cores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, delayed

from kinwatch_training.progress import Progress, quietly

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Evaluation:
    """The settings of one run of `kinwatch evaluate`, which every protocol is given."""

    data_dir: Path
    quick: bool = False  # a small slice, for catching a loss of quality
    seed: int = 0
    jobs: int = 1  # -1 is every core
    progress: Progress = quietly

    def __reduce__(self) -> tuple[type["Evaluation"], tuple[Path, bool, int]]:
        """In another process it has one core, and no terminal to show progress on."""
        return Evaluation, (self.data_dir, self.quick, self.seed)

    def map(self, task: str, function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        """`function` of each item, in other processes if there are several jobs."""
        results: list[_Result] = []
        self.progress(task, 0.0)
        parallel = Parallel(self.jobs, return_as="generator", max_nbytes=None)
        for result in parallel(delayed(function)(item) for item in items):
            results.append(result)
            self.progress(task, len(results) / len(items))
        return results
