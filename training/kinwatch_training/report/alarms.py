"""Each alarm as a story: what was raised and why, and what became of it."""

from collections import defaultdict
from dataclasses import dataclass

from kinwatch.alarms.recipient import ENDED
from kinwatch.domain.alarm_kinds import ALARM_KINDS, Severity
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.phrases import phrase
from kinwatch.text.language import ENGLISH
from kinwatch.text.quantities import duration
from kinwatch_training.report.charts import Chart
from kinwatch_training.report.period import Period
from kinwatch_training.report.surroundings import motion_round, sensors_round

_OF_EQUIPMENT = {kind for kind, traits in ALARM_KINDS.items() if traits.severity == "maintenance"}


@dataclass(frozen=True)
class AlarmHistory:
    anchor: str
    title: str
    severity: Severity
    is_about_resident: bool
    was_raised: bool  # not so for a suspected fall that was called off
    is_open: bool
    start_s: float
    when: str
    reason: str
    location: str | None
    sequel: list[str]
    charts: list[tuple[str, Chart]]  # each with its caption


def stories(period: Period) -> list[AlarmHistory]:
    """Of the alarms that were open at some time in the period, the latest first."""
    by_id: dict[str, list[Alarm]] = defaultdict(list)
    for change in period.record.changes:
        by_id[change.id].append(change)
    kept = [
        each for each in by_id.values() if each[-1].wall_s >= period.start_s or each[-1].state not in ENDED
    ]
    kept.sort(key=lambda changes: changes[0].wall_s)
    return [_story(period, number, changes) for number, changes in enumerate(kept, 1)][::-1]


def _story(period: Period, number: int, changes: list[Alarm]) -> AlarmHistory:
    first, last = changes[0], changes[-1]
    told = next((each for each in changes if each.state == "raised"), first)
    is_about_resident = first.kind not in _OF_EQUIPMENT
    charts = [motion_round(period, first)] if ALARM_KINDS[first.kind].shows_in_motion else []
    charts += [sensors_round(period, first, last.wall_s)] if is_about_resident else []
    return AlarmHistory(
        anchor=f"alarm-{number}",
        title=ENGLISH.say(phrase(f"kind.{first.kind}")),
        severity=told.severity,
        is_about_resident=is_about_resident,
        was_raised=any(each.state not in ("suspected", "cancelled") for each in changes),
        is_open=last.state not in ENDED,
        start_s=first.wall_s,
        when=period.when(first.wall_s),
        reason=ENGLISH.say(told.reason),
        location=told.location,
        sequel=[_sequel(period, first, told, change) for change in changes[1:]],
        charts=[each for each in charts if each],
    )


def _sequel(period: Period, first: Alarm, told: Alarm, change: Alarm) -> str:
    # A replay's carer is not a person, and ends an alarm as soon as its cause has ended.
    is_acted = period.record.is_replay and change.state == "resolved"
    what = (
        "Closed by the replay"
        if is_acted
        else change.state.capitalize() + (f" by {change.by}" if change.by else "")
    )
    if change.state == "raised" and change.count > 1:
        what = f"Call {change.count}"
    why = "" if change.reason in (first.reason, told.reason) else f" {ENGLISH.say(change.reason)}"
    return f"{what} after {duration(max(change.wall_s - first.wall_s, 0))}.{why}"
