import numpy as np

from kinwatch.detectors.activity.detector import FORGET_AFTER_S, ActivityDetector
from kinwatch.detectors.context import Context, WearableContext
from kinwatch.detectors.wearable import ScoredWindow, Silence

LABELS = "abc"


class Voter:
    def __init__(self, votes):
        self.detector = ActivityDetector("pendant", LABELS, votes)
        self.own = WearableContext()
        self.context = Context(wearables={"pendant": self.own})

    def hear(self, guesses, from_s=100):
        said = ""
        for time_s, guess in enumerate(guesses, from_s):
            scores = [0.6 if label == guess else 0.2 for label in LABELS]
            self.detector.observe(ScoredWindow(time_s, time_s, scores, np.empty((0, 3))), self.context)
            said += self.own.activity
        return said


def test_a_blip_is_outvoted_and_a_change_follows_late():
    assert Voter(3).hear("aaabaabbb") == "aaaaaaabb"
    assert Voter(5).hear("aaaaabbbb") == "aaaaaaabb"


def test_the_classifier_speaks_until_the_buffer_is_full():
    assert Voter(5).hear("aaabb") == "aaaba"


def test_with_no_majority_the_last_decision_stands():
    assert Voter(3).hear("aaabca") == "aaaaaa"


def test_no_vote_carries_over_a_gap():
    voter = Voter(3)
    voter.hear("aaaa", from_s=100)
    assert voter.hear("b", from_s=108) == "b"


def test_the_vote_goes_on_after_a_restart():
    before, after = Voter(3), Voter(3)
    before.hear("aaa", from_s=100)
    after.detector.restore(before.detector.save())
    assert after.hear("bb", from_s=103) == "ab"


def test_only_a_long_silence_ends_the_activity():
    voter = Voter(3)
    voter.hear("a", from_s=100)
    voter.detector.wait(Silence(105, 105, 5), voter.context)
    assert voter.own.activity == "a"
    voter.detector.wait(Silence(101 + FORGET_AFTER_S, 0, FORGET_AFTER_S), voter.context)
    assert voter.own.activity is None
