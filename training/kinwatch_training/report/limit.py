"""How long a silence may last before the alarm, by the hour at which it begins."""

import numpy as np

from kinwatch.domain.time import HOUR_S
from kinwatch_training.report.charts import Chart, hour_ticks, of_values, round_ticks
from kinwatch_training.report.measures import silences
from kinwatch_training.report.period import Period

_LEAST_SHOWN_S = HOUR_S / 2


def limit_chart(period: Period) -> Chart | None:
    record = period.record
    limits_h = record.limit_by_hour_h or ([record.fixed_limit_h] * 24 if record.fixed_limit_h else None)
    if limits_h is None:
        return None
    ticks = round_ticks(0, max(limits_h), " h")
    chart = of_values("The inactivity limit over the day", (0, 24), hour_ticks(0, 24, 6), ticks, 220)
    chart.x_title = "When the silence begins"
    hours = np.arange(24)
    chart.boxes("allowed", hours, hours + 1, limits_h, 0)
    chart.line("mean", np.repeat(np.arange(25), 2)[1:-1], np.repeat(limits_h, 2))
    chart.key("line mean", "The limit")
    starts_s, lengths_s = silences(record)
    shown = (lengths_s >= _LEAST_SHOWN_S) & (starts_s >= period.start_s)
    # A wearable's movement ends a silence too, and an export does not say when.
    if shown.any() and not record.activities:
        began_h = [period.place(at_s)[1] for at_s in starts_s[shown].tolist()]
        chart.dots("silence", began_h, lengths_s[shown] / HOUR_S)
        chart.key("dots silence", "A real silence of half an hour or more")
    return chart
