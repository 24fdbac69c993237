"""A replay's scores as CSV."""

import polars as pl

from kinwatch_training.replay import ScoreTrace

_WEARABLE = {
    "time": pl.Float64,
    "activity": pl.String,
    "abnormal_score": pl.Float64,
    "wearer_score": pl.Float64,
}
_HOME = {"time": pl.Float64, "routine_score": pl.Float64}


def trace_csv(trace: ScoreTrace, *, wearable: bool, home: bool) -> bytes:
    tables = []
    if wearable:
        # A label is the user's text. A spreadsheet would run one that starts like a formula.
        label = pl.col("activity")
        is_formula = label.str.contains(r"^[=+\-@\t\r]") & label.cast(pl.Float64, strict=False).is_null()
        as_text = pl.when(is_formula).then("'" + label).otherwise(label).alias("activity")
        tables.append(pl.DataFrame(trace.rows, _WEARABLE, orient="row").with_columns(as_text))
    if home:
        tables.append(pl.DataFrame(trace.routine_rows, _HOME, orient="row"))
    table = pl.concat(tables, how="diagonal").sort("time", maintain_order=True)
    return table.with_columns(pl.col("time").round(3)).write_csv().encode()
