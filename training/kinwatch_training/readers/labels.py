"""A column of labels to runs of one activity."""

import polars as pl

from kinwatch.arrays import Floats
from kinwatch_training.readers.table import Column
from kinwatch_training.recordings import Labels

MAX_LABEL_CHARS = 200


def read_labels(column: Column, times_s: Floats) -> Labels:
    """From one cell for each time. Spellings that differ in case or a full stop become the commonest one."""
    text = column.cells.cast(pl.String).fill_null("")
    column.refuse(text.str.len_chars() > MAX_LABEL_CHARS, f"is over {MAX_LABEL_CHARS} characters; shorten it")
    name, rows = pl.col("name"), pl.col("rows")
    runs = (
        text.rle()
        .struct.unnest()
        .select(name=_tidied(pl.col("value")), rows=pl.col("len"))
        .with_columns(start=rows.cum_sum() - rows, uses=rows.sum().over(name))
        .with_columns(
            name.get(pl.col("uses").arg_max()).over(name.str.to_lowercase().str.strip_chars_end("."))
        )
        .filter(name.ne_missing(name.shift()))
    )
    return Labels(times_s[runs["start"].to_numpy()], runs["name"].to_numpy().astype(str))


def _tidied(label: pl.Expr) -> pl.Expr:
    return (
        label.str.normalize("NFKC")
        .str.replace_all(r"(\x1b\[[\d;]*m|[\s\p{Cc}\x{200b}\x{feff}])+", " ")
        .str.replace(r'^"(.*)"$', "${1}")
        .str.strip_chars()
        .str.replace(r"^(-?\d+)[.,]0+$", "${1}")  # a column of codes turns to floats once it has a hole
        .str.replace(r"^(?i:nan|null|na|#?n/a)$", "")
    )
