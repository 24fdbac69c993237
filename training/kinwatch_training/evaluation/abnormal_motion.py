"""Abnormal motion: Hu's table on unseen people, an activity left out of the fit, and real days."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import rankdata

from kinwatch.detectors.abnormal.model import LENGTH, AbnormalMotionModel, motion_segments
from kinwatch.domain.arrays import Bools, Floats
from kinwatch.domain.positions import Position
from kinwatch.domain.time import DAY_S, HOUR_S, MINUTE_S
from kinwatch.models.hmm.model import Segments
from kinwatch.motion.windows import RATE_HZ
from kinwatch_training.abnormal.personal import RESOLUTION, fit_abnormal
from kinwatch_training.datasets.wearables import Person, Trial, fold, join_trials, load_people
from kinwatch_training.evaluation.run import Evaluation
from kinwatch_training.evaluation.tables import Figure, Row, Table, bootstrap, ratio, share, with_roc
from kinwatch_training.fitting.stretches import Stretch, stretches_of
from kinwatch_training.hdp_hmm.priors import GaussianPrior
from kinwatch_training.papers.hu import STATE_COUNTS, Channel, score_baselines
from kinwatch_training.replay import replay_wearable

_FITTED_S = {"the first 10 minutes": 10 * MINUTE_S, "the first hour": HOUR_S, "the first 60% of days": np.inf}
_MOST_SESSIONS_S = 16 * HOUR_S  # of each nurse's later days; a session that begins within it is kept whole


def notices_table(run: Evaluation) -> Table:
    nurses = load_people(run.data_dir, "nurses")
    rows = ["the first 10 minutes"] if run.quick else list(_FITTED_S)
    counts = run.map(
        "Abnormal motion, real days", partial(_count, run, rows), nurses[1:2] if run.quick else nurses[::2]
    )
    table = []
    for row, pairs in zip(rows, zip(*counts, strict=True), strict=True):
        notices, worn_s = np.sum(pairs, axis=0)
        figure = ratio(pairs, "per day", f"{notices:.0f} in {worn_s / HOUR_S:.0f} h", scale=DAY_S)
        table.append(Row(f"Fitted on {row}", {"notices": figure}))
    return Table(
        "Abnormal motion: notices for each 24 worn hours of a nurse's later shifts, at the wrist",
        table,
        "Every second nurse. All of these hours are work, where a resident's day includes a night.",
    )


def _count(run: Evaluation, rows: list[str], nurse: Person) -> list[tuple[int, float]]:
    sessions = nurse.trials
    days = sorted({session.start_s // DAY_S for session in sessions})
    first_later_day = days[round(0.6 * len(days))]
    earlier = stretches_of(each.recording for each in sessions if each.start_s // DAY_S < first_later_day)
    later, worn_s, most_s = [], 0.0, _MOST_SESSIONS_S / (4 if run.quick else 1)
    for session in sessions:
        if session.start_s // DAY_S >= first_later_day and worn_s < most_s:
            later.append(session)
            worn_s += session.end_s - session.start_s
    counts = []
    for row in rows:
        part = fit_abnormal(list(_first(earlier, _FITTED_S[row])), position="wrist", seed=run.seed).part
        alarms = replay_wearable(join_trials(later), {"abnormal": AbnormalMotionModel(part)}, "wrist").alarms
        counts.append(
            (sum((each.kind, each.state) == ("abnormal_motion", "raised") for each in alarms), worn_s)
        )
    return counts


def _first(stretches: list[Stretch], duration_s: float) -> Iterator[Stretch]:
    for stretch in stretches:
        if duration_s > 0:
            yield stretch.piece(0, int(min(duration_s, stretch.duration_s) * RATE_HZ))
        duration_s -= stretch.duration_s


DEFAULT = "kinwatch"
PEAK = "Peak acceleration alone"
POSITIONS: dict[str, Position] = {"sisfall": "waist", "weda": "wrist"}
_FOLDS = 3
_BASELINE_SEGMENTS = 1200
_LEFT_OUT = {
    ("sisfall", "jogging"): ("D03", "D04"),
    ("sisfall", "stairs"): ("D05", "D06"),
    ("sisfall", "lying down"): ("D12", "D13", "D14"),
    ("sisfall", "jumping"): ("D19",),
    ("weda", "jogging"): ("D02",),
    ("weda", "stairs"): ("D03",),
    ("weda", "jumping"): ("D08",),
    ("weda", "clapping"): ("D10",),
}


@dataclass(frozen=True)
class AbnormalOutcome:
    """The scores and alarms of each trial of one unseen person."""

    sought: Bools  # a fall, or the activity that was left out
    scores: dict[str, Floats]  # by row
    alarmed: Bools  # under the default


def evaluate(run: Evaluation) -> list[Table]:
    folds = [(name, index) for name in POSITIONS for index in range(1 if run.quick else _FOLDS)]
    by_set: dict[str, list[AbnormalOutcome]] = defaultdict(list)
    for (name, _), outcomes in zip(
        folds, run.map("Abnormal motion", partial(_falls, run), folds), strict=True
    ):
        by_set[name] += outcomes
    left_out = [("weda", "jogging")] if run.quick else list(_LEFT_OUT)
    found = run.map("Abnormal motion, an activity left out", partial(_left_out, run), left_out)
    return [
        Table(
            "Abnormal motion: AUC of falls against daily activities, unseen people",
            [
                Row(row, {name: _auc(people, row) for name, people in by_set.items()})
                for row in by_set["weda"][0].scores
            ],
            "No fall is in any fit, and all falls are acted. Hu's rows get kinwatch's features, with one "
            "model for each. On other data Hu has 0.707 to 0.785 for the HMMs, then 0.792, 0.813 and 0.834.",
        ),
        Table(
            "Abnormal motion: trials that raise a notice, unseen people",
            [Row(name, _alarmed(people)) for name, people in by_set.items()],
            "The daily activities include jumping, stumbling and hitting a table.",
        ),
        Table(
            "Abnormal motion: AUC of an activity left out of the fit against the others, unseen people",
            [
                Row(": ".join(which), {row: _auc(people, row) for row in (DEFAULT, PEAK)})
                for which, people in zip(left_out, found, strict=True)
            ],
        ),
        notices_table(run),
    ]


def _falls(run: Evaluation, which: tuple[str, int]) -> list[AbnormalOutcome]:
    name, index = which
    known, unseen = _split(run, name, index)
    normal = [trial for person in known for trial in person.trials if trial.label != "fall"]
    people = [person.trials for person in unseen]
    outcomes = _replayed(normal, people, POSITIONS[name], lambda trial: trial.label == "fall", run.seed)
    ends = np.cumsum([len(trials) for trials in people])
    for row, scores in _baselines(normal, [trial for trials in people for trial in trials], run):
        for outcome, own in zip(outcomes, np.split(scores, ends[:-1]), strict=True):
            outcome.scores[row] = own
    return outcomes


def _left_out(run: Evaluation, which: tuple[str, str]) -> list[AbnormalOutcome]:
    name, codes = which[0], _LEFT_OUT[which]
    known, unseen = (
        [[trial for trial in person.trials if trial.label != "fall"] for person in people]
        for people in _split(run, name, 0)
    )
    normal = [trial for trials in known for trial in trials if not trial.name.startswith(codes)]
    return _replayed(normal, unseen, POSITIONS[name], lambda trial: trial.name.startswith(codes), run.seed)


def _split(run: Evaluation, name: str, index: int) -> tuple[list[Person], list[Person]]:
    people = load_people(run.data_dir, name)
    return fold(people[::5] if run.quick and name == "sisfall" else people, index, _FOLDS)


def _replayed(
    normal: list[Trial],
    people: list[list[Trial]],
    position: Position,
    is_sought: Callable[[Trial], bool],
    seed: int,
) -> list[AbnormalOutcome]:
    stretches = stretches_of(trial.recording for trial in normal)
    models = {"abnormal": AbnormalMotionModel(fit_abnormal(stretches, position=position, seed=seed).part)}
    outcomes = []
    for trials in people:
        replayed = replay_wearable(join_trials(trials), dict(models), position)
        starts_s = [trial.start_s for trial in trials]
        highest = np.full(len(trials), -np.inf)
        trace = replayed.trace
        np.fmax.at(highest, np.searchsorted(starts_s, trace.time_s) - 1, trace.abnormal_score)
        raised_s = [
            each.wall_s
            for each in replayed.alarms
            if (each.kind, each.state) == ("abnormal_motion", "raised")
        ]
        alarmed = np.isin(np.arange(len(trials)), np.searchsorted(starts_s, raised_s) - 1)
        peaks_g = np.array([np.linalg.norm(trial.recording.accel_g, axis=1).max() for trial in trials])
        outcomes.append(
            AbnormalOutcome(
                np.array(list(map(is_sought, trials))), {DEFAULT: highest, PEAK: peaks_g}, alarmed
            )
        )
    return outcomes


def _baselines(normal: list[Trial], unseen: list[Trial], run: Evaluation) -> Iterator[tuple[str, Floats]]:
    """Each of Hu's rows, with its highest score in each unseen trial."""
    known = np.random.default_rng(run.seed).permutation(
        np.concatenate([_features(trial) for trial in normal])
    )
    known = known[: _BASELINE_SEGMENTS // 3 if run.quick else _BASELINE_SEGMENTS]
    by_trial = [_features(trial) for trial in unseen]
    features, starts = np.concatenate(by_trial), np.cumsum([0, *map(len, by_trial[:-1])])
    channels = [
        Channel(
            Segments.whole(known[..., [at]]),
            Segments.whole(features[..., [at]]),
            GaussianPrior.around(known[..., at].reshape(-1, 1), RESOLUTION[[at]]),
        )
        for at in range(len(RESOLUTION))
    ]
    state_counts, sweeps = ([4], 20) if run.quick else (list(STATE_COUNTS), 60)
    for row, scores in score_baselines(channels, state_counts=state_counts, sweeps=sweeps, seed=run.seed):
        yield row, np.maximum.reduceat(scores, starts)


def _features(trial: Trial) -> Floats:
    windows = [stretch.windows().last(LENGTH)[1] for stretch in stretches_of([trial.recording])]
    return motion_segments(np.concatenate(windows)).values


def _auc(people: list[AbnormalOutcome], row: str) -> Figure:
    def pooled(drawn: Sequence[AbnormalOutcome]) -> float:
        sought = np.concatenate([person.sought for person in drawn])
        ranks = rankdata(np.concatenate([person.scores[row] for person in drawn]))
        hits, others = int(sought.sum()), int((~sought).sum())
        return float(ranks[sought].mean() - (hits + 1) / 2) / others if hits and others else np.nan

    sought = np.concatenate([person.sought for person in people])
    auc = bootstrap(people, pooled, "AUC", f"{sought.sum():,} against {(~sought).sum():,} trials")
    return with_roc(auc, [(sought, np.concatenate([person.scores[row] for person in people]))])


def _alarmed(people: list[AbnormalOutcome]) -> dict[str, Figure]:
    return {
        "falls": share([(int(each.alarmed[each.sought].sum()), int(each.sought.sum())) for each in people]),
        "daily activities": share(
            [(int(each.alarmed[~each.sought].sum()), int((~each.sought).sum())) for each in people]
        ),
    }
