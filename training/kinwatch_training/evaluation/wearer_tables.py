"""The wearer protocols' figures, from what happened to each owner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kinwatch.clock import DAY_S, HOUR_S
from kinwatch_training.evaluation.tables import Figure, Row, Table, bootstrap, ratio, share

_PUBLISHED = (
    "Jänicke's best, on other data and sittings of 20 minutes: 85.55% in 284 s; one-class SVM 60.17%."
)
_NOTES = {
    "motionsense": f"The paper's protocol. Sittings last a few minutes. {_PUBLISHED}",
    "hapt": "The cohort wore another device. Nobody walks for the first few minutes of a run.",
}


@dataclass(frozen=True)
class WearerOutcome:
    """Of one method, for one owner."""

    false_notices: int
    worn_s: float  # by the owner, in the test
    caught_s: list[float | None]  # each stranger's worn time until the notice, if there was one

    @property
    def delays_s(self) -> list[float]:
        return [delay_s for delay_s in self.caught_s if delay_s is not None]


def sitting_table(set_name: str, owners: Sequence[Mapping[str, WearerOutcome]]) -> Table:
    rows = [
        Row(
            name,
            {
                "owners accepted": share([(not each.false_notices, 1) for each in outcomes]),
                "strangers caught": _caught(outcomes),
                "total": bootstrap(outcomes, _total_success, "%", f"{len(outcomes)} owners"),
                "time to catch": _delay(outcomes),
            },
        )
        for name, outcomes in _by_row(owners).items()
    ]
    return Table(f"Change of wearer in one sitting: {set_name}", rows, _NOTES[set_name])


def across_days_table(owners: Sequence[Mapping[str, WearerOutcome]]) -> Table:
    rows = []
    for name, outcomes in _by_row(owners).items():
        pairs = [(each.false_notices, each.worn_s) for each in outcomes]
        notices, worn_s = (sum(column) for column in zip(*pairs, strict=True))
        figures = {
            "false notices": ratio(pairs, "per day", f"{notices:,} in {worn_s / HOUR_S:.0f} h", scale=DAY_S),
            "strangers caught": _caught(outcomes),
            "time to catch": _delay(outcomes),
        }
        rows.append(Row(name, figures))
    note = "A day is 24 worn hours. Each two worn hours of a stranger is one chance to catch them."
    return Table("Change of wearer across days: nurses", rows, note)


def _by_row(owners: Sequence[Mapping[str, WearerOutcome]]) -> dict[str, list[WearerOutcome]]:
    return {name: [owner[name] for owner in owners] for name in owners[0]}


def _caught(outcomes: Sequence[WearerOutcome]) -> Figure:
    return share([(len(each.delays_s), len(each.caught_s)) for each in outcomes])


def _delay(outcomes: Sequence[WearerOutcome]) -> Figure:
    pairs = [(sum(each.delays_s), len(each.delays_s)) for each in outcomes]
    return ratio(pairs, "s", f"{sum(count for _, count in pairs):,} caught")


def _total_success(outcomes: Sequence[WearerOutcome]) -> float:
    accepted = sum(not each.false_notices for each in outcomes) / len(outcomes)
    caught = sum(len(each.delays_s) for each in outcomes) / sum(len(each.caught_s) for each in outcomes)
    return 100 * (accepted + caught) / 2
