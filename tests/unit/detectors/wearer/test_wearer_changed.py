import numpy as np
import pytest

from kinwatch.detectors.context import Context, WearableContext
from kinwatch.detectors.wearable import ScoredWindow, Silence
from kinwatch.detectors.wearer.detector import SequentialTest, WearerDetector
from kinwatch_training.wearer.threshold import excursion_peaks

TEST = SequentialTest([4.0], ceiling=2.0)


class Judge:
    def __init__(self, test=TEST):
        self.detector = WearerDetector("pendant", test)
        self.own = WearableContext()
        self.context = Context(wearables={"pendant": self.own})
        self.scores = []

    def hear(self, evidence, from_s=1, step_s=1):
        changes = []
        for index, row in enumerate(evidence):
            time_s = from_s + index * step_s
            window = ScoredWindow(time_s, time_s, np.atleast_1d(row).tolist(), np.empty((0, 3)))
            changes += [(each.change.name, index + 1) for each in self.detector.observe(window, self.context)]
            self.scores.append(self.own.wearer_score)
        return changes


def test_one_notice_for_each_episode_however_long_and_an_end_when_the_owner_is_back():
    wavering = [-1] * 6 + [1] * 6
    changes = Judge().hear([1] * 100 + wavering + [-1] * 20 + [1] * 5)
    assert changes == [("RAISE", 5), ("END", 120), ("RAISE", 137)]


def test_the_owners_long_record_buys_a_stranger_no_time():
    assert Judge().hear([-1] * 1000 + [1] * 5) == [("RAISE", 1005)]


def test_evidence_carries_over_gaps_and_restarts():
    before, after = Judge(), Judge()
    assert before.hear([1] * 3) == []
    before.detector.wait(Silence(9000, 9000, 9000), before.context)
    after.detector.restore(before.detector.save())
    assert after.hear([1] * 2, from_s=10_000) == [("RAISE", 2)]


def test_a_device_that_is_not_worn_gives_no_evidence():
    judge = Judge()
    judge.own.worn = False
    assert judge.hear([1] * 50) == []
    assert set(judge.scores) == {None}


def test_one_long_walk_counts_for_less_than_as_many_steps_spread_over_a_day():
    test = SequentialTest([40.0], ceiling=2.0, repeats=30)
    assert Judge(test).hear([1] * 60) == []
    assert Judge(test).hear([1] * 60, step_s=1800) == [("RAISE", 41)]


@pytest.mark.parametrize(("votes", "window"), [(1, 2), (2, 3), (3, 4), (4, 9)])
def test_an_ensemble_waits_for_its_votes(votes, window):
    test = SequentialTest([1.5, 8.5, 2.5, 3.5], ceiling=2.0, votes=votes)
    assert Judge(test).hear(np.ones((20, 4))) == [("RAISE", window)]


def test_the_sum_is_the_papers_measure_upside_down():
    alpha, eta, gamma = 0.75, 0.02, 0.7
    inside = np.random.default_rng(0).random(2000) < 0.73
    measures = [1.0]
    for fits in inside:
        measures.append(np.clip(measures[-1] + (eta if fits else -eta * alpha / (1 - alpha)), 0, 1))
    judge = Judge(SequentialTest([(1 - gamma) / eta], ceiling=1 / (1 - gamma)))
    judge.hear((alpha - inside) / (1 - alpha))
    assert 1 - (1 - gamma) * np.array(judge.scores) == pytest.approx(measures[1:])


@pytest.mark.parametrize("seed", range(5))
def test_calibration_sees_the_peaks_that_the_detector_reaches(seed):
    evidence = np.random.default_rng(seed).normal(-0.3, 1, 500)
    judge = Judge(SequentialTest([1.0], ceiling=np.inf))
    judge.hear(evidence)
    climbs = np.split(judge.scores, np.flatnonzero(np.array(judge.scores) == 0))
    assert excursion_peaks(evidence) == pytest.approx([climb.max() for climb in climbs if climb.any()])
