"""Reads a column's cells as numbers, with a decimal point or a decimal comma, or as text."""

import numpy as np
import polars as pl

from kinwatch.domain.arrays import Floats
from kinwatch_training.readers.table import InputColumn

EMPTY_TEXT = r"^(?i:|-+|nan|null|none|na|#?n/a)$"

_MISSING = ["", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none"]
_WITH_POINT = r"^[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?$"
_WITH_COMMA = r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[+-]?\d+)?$"


def parse_numbers(column: InputColumn, *, small: bool = False) -> Floats:
    """As float64, with NaN for a missing value. `small` numbers have no thousands, so 1,002 is about one."""
    cells = column.cells
    if cells.dtype.is_numeric() or cells.dtype == pl.Null:
        numbers = cells.cast(pl.Float64)
    elif cells.dtype == pl.String:
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            numbers = _parse_spelled(column, small)
    else:
        raise column.locations.error(f"column {column.heading.name} holds {cells.dtype}; store it as numbers")
    values = numbers.to_numpy()
    column.refuse(np.isinf(values), "is infinite; correct it or delete the row")
    return values


def _parse_spelled(column: InputColumn, small: bool) -> pl.Series:
    text = column.cells.str.to_lowercase().str.replace_many(
        ["\N{MINUS SIGN}", "'", '"', "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}", " "],
        ["-", "", "", "", "", ""],
    )
    plain = text.str.replace(",", ".", literal=True) if small else _without_thousands(column, text)
    numbers = plain.cast(pl.Float64, strict=False)
    unread = numbers.is_null() & ~text.is_in(_MISSING).fill_null(True)
    column.refuse(unread, "is not a number; correct it or delete the row")
    return numbers


def _without_thousands(column: InputColumn, text: pl.Series) -> pl.Series:
    """A cell such as 1,234 fits both conventions, and follows the cells that fit only one."""
    fits_point, fits_comma = (text.str.contains(form).fill_null(False) for form in (_WITH_POINT, _WITH_COMMA))
    only_point, only_comma = fits_point & ~fits_comma, fits_comma & ~fits_point
    either = fits_point & fits_comma
    if only_point.any() == only_comma.any():
        column.refuse(
            either & text.str.contains(",", literal=True).fill_null(False),
            "may have a decimal comma or a thousands separator; write it with a decimal point alone",
        )
    elif only_comma.any():
        only_comma |= either
    as_comma = text.str.replace_many([".", ","], ["", "."])
    as_point = text.str.replace_all(",", "", literal=True)
    return as_comma.zip_with(only_comma, as_point.zip_with(fits_point, text))


def texts(column: InputColumn) -> InputColumn:
    """Its cells as printable text on one line, empty where there is none."""
    cells = column.cells.cast(pl.String).fill_null("").str.normalize("NFC").str.replace_all(r"\s+", " ")
    cells = cells.str.replace_all(r"\p{C}", "").str.replace(r'^"(.*)"$', "${1}").str.strip_chars()
    return column.with_cells(cells)


def with_plain_numbers(column: InputColumn) -> pl.Series:
    """Cells that mix words and numbers, with each number as Python writes it."""
    values = column.cells.str.replace(EMPTY_TEXT, "")
    is_number = values.str.contains(r"^[+-]?[\d.,' ]*\d([eE][+-]?\d+)?$")
    if not is_number.any():
        return values
    amounts = parse_numbers(column.with_cells(values.set(~is_number, None)))
    return pl.Series(amounts).cast(pl.String).zip_with(is_number, values)
