"""Where the resident tends to be at each hour."""

import numpy as np

from kinwatch.clock import DAY_S, MINUTE_S
from kinwatch.detectors.tallies import SLOT_S
from kinwatch_training.report.charts import Chart, hour_ticks
from kinwatch_training.report.period import Period, brief

_MOST_ROOMS = 24


def rooms_chart(period: Period) -> Chart | None:
    """Busiest first. A sensor with no room stands for itself."""
    signs = period.record.signs
    usual = period.recorded & ~period.during(period.spells("down", "blind", "away", "visitor"))
    names, room_of = np.unique([each.room or each.name for each in signs.sensors], return_inverse=True)
    rooms = room_of[signs.sensor_index]
    busiest = np.argsort(-np.bincount(rooms, minlength=len(names)), kind="stable")[:_MOST_ROOMS]
    slots = {
        str(names[room]): period.by_hour(usual & period.marked(signs.times_s[rooms == room])).sum(axis=0)
        for room in busiest
    }
    used = sorted((name for name in slots if slots[name].any()), key=lambda name: -slots[name].sum())
    if not used:
        return None
    chart = Chart.of_lanes("Activity in each room by the hour", (0, 24), used, hour_ticks(0, 24, 6))
    watched = period.by_hour(usual).sum(axis=0)
    shares = np.array([slots[name] / np.where(watched, watched, np.nan) for name in used])
    # The root keeps a nightly minute in the bathroom visible beside an evening in the lounge.
    chart.shade(np.sqrt(shares.T / np.nanmax(shares)), (0.08, 0.14))
    chart.key("shades", "From never to most often")
    if usual.sum() * SLOT_S >= DAY_S:
        daily_min = np.nansum(shares, axis=1) * 60
        chart.y_ticks = [
            tick._replace(note=brief(each * MINUTE_S))
            for tick, each in zip(chart.y_ticks, daily_min, strict=True)
        ]
    return chart
