"""The times that were not ordinary watched life, from the pages and the history of alarms."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import pairwise

from kinwatch.alarms.alarm import USUAL_SEVERITY, Alarm
from kinwatch.alarms.escalation_cases import ENDED
from kinwatch.engine.notebook import Interval, LogSegment

_SEAM_S = 0.25  # between two pages, as the wall clock is trimmed


def spells_of(
    pages: Sequence[LogSegment], history: Iterable[Alarm], normal_ids: Container[str]
) -> list[Interval]:
    """In Unix time. `pages` are in order, and `normal_ids` are the alarms whose type is marked as normal."""
    start_s, end_s = pages[0].start_wall_s, max(map(end_of, pages))
    alarmed = [each for each in _alarmed(history, normal_ids, end_s) if each.end_s >= start_s]
    return sorted([*_noted(pages), *_down(pages), *alarmed], key=lambda spell: spell.start_s)


def end_of(page: LogSegment) -> float:
    return page.start_wall_s + page.length_s


def _noted(pages: Sequence[LogSegment]) -> list[Interval]:
    """Joined across pages."""
    spells: list[Interval] = []
    latest: dict[tuple[str, str], Interval] = {}
    for page in pages:
        for each in page.spells:
            spell = Interval(
                page.start_wall_s + each.start_s, page.start_wall_s + each.end_s, each.kind, each.source
            )
            earlier = latest.get((spell.kind, spell.source))
            if earlier and spell.start_s <= earlier.end_s + _SEAM_S:
                earlier.end_s = max(earlier.end_s, spell.end_s)
            else:
                latest[spell.kind, spell.source] = spell
                spells.append(spell)
    return [spell for spell in spells if spell.kind != "blind" or spell.end_s - spell.start_s > _SEAM_S]


def _down(pages: Sequence[LogSegment]) -> Iterator[Interval]:
    covered_s = 0.0
    for page, following in pairwise(pages):
        covered_s = max(covered_s, end_of(page))
        if following.start_wall_s > covered_s + _SEAM_S:
            yield Interval(covered_s, following.start_wall_s, "down")


def _alarmed(history: Iterable[Alarm], normal_ids: Container[str], end_s: float) -> Iterable[Interval]:
    """A cancelled alarm counts too: calling it false does not show that all was well."""
    spells: dict[str, Interval] = {}
    for change in history:
        if USUAL_SEVERITY[change.kind] != "maintenance" and change.id not in normal_ids:
            spell = spells.setdefault(change.id, Interval(change.wall_s, end_s, "alarm", change.kind))
            spell.end_s = max(change.wall_s if change.state in ENDED else end_s, spell.start_s)
    return spells.values()
