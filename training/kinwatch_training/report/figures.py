"""A measured figure in words, the same on a terminal and on a page."""

import math

from kinwatch_training.evaluation.tables import Figure, Table

_DECIMALS = {"%": 1, "AUC": 3, "s": 0, "h": 2, "per day": 2, "per week": 2, "states": 0}


def in_words(figure: Figure) -> tuple[str, str]:
    """Such as "98.1%" and "96.5 to 99.2; 412 of 420"."""
    if math.isnan(figure.value):
        return "none", figure.count
    value, low, high = (
        f"{number:.{_DECIMALS[figure.unit]}f}" for number in (figure.value, figure.low, figure.high)
    )
    unit = {"%": "%", "AUC": ""}.get(figure.unit, f" {figure.unit}")
    return f"{value}{unit}", f"{low} to {high}; {figure.count}"


def columns_of(table: Table) -> list[str]:
    return list(dict.fromkeys(column for row in table.rows for column in row.figures))
