"""`kinwatch evaluate` as it is typed: with a progress bar, and folds in other processes."""

import subprocess

from kinwatch_training.commands.terminal import progress_bar
from kinwatch_training.evaluation.run import Evaluation
from support.daemon import KINWATCH


def test_a_run_reaches_other_processes_without_its_progress_bar(tmp_path):
    with progress_bar() as progress:
        run = Evaluation(tmp_path, quick=True, seed=7, jobs=2, progress=progress)
        assert run.map("Echo", lambda item: (item, run), [1, 2]) == [
            (item, Evaluation(tmp_path, quick=True, seed=7)) for item in (1, 2)
        ]


def test_a_set_that_another_process_misses_is_named(tmp_path):
    command = [*KINWATCH, "evaluate", tmp_path, "--only", "abnormal_motion"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert f"kinwatch: {tmp_path} has no wearable/" in done.stderr
