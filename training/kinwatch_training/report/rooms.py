"""Where the resident tends to be at each hour."""

from itertools import compress

import numpy as np

from kinwatch.detectors.routine.tallies import SLOT_S
from kinwatch.domain.arrays import Bools, Floats
from kinwatch.domain.time import DAY_S, MINUTE_S
from kinwatch_training.report.charts import Chart, hour_ticks
from kinwatch_training.report.period import Period, brief

_MOST_ROOMS = 24


def rooms_chart(period: Period) -> Chart | None:
    """Busiest first. A sensor with no room stands for itself."""
    signs = period.record.signs
    usual = period.recorded & ~period.during(period.intervals("down", "blind", "away", "visitor"))
    names, room_of = np.unique([each.room or each.name for each in signs.sensors], return_inverse=True)
    rooms = room_of[signs.sensor_index]
    busiest = np.argsort(-np.bincount(rooms, minlength=len(names)), kind="stable")[:_MOST_ROOMS]
    by_room = {str(names[room]): _shares(period, usual, room_of == room) for room in busiest}
    totals = {name: np.nansum(shares) for name, shares in by_room.items()}
    used = sorted((name for name in totals if totals[name]), key=lambda name: -totals[name])
    if not used:
        return None
    chart = Chart.of_lanes("Activity in each room by the hour", (0, 24), used, hour_ticks(0, 24, 6))
    shares = np.array([by_room[name] for name in used])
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


def _shares(period: Period, usual: Bools, is_in_room: Bools) -> Floats:
    """For each hour, the share of its slots with activity, among those in which the room was watched."""
    signs = period.record.signs
    own = {sensor.name for sensor in compress(signs.sensors, is_in_room)}
    watched = usual & ~period.during(
        interval for interval in period.intervals("unheard") if interval.source in own
    )
    active = watched & period.marked(signs.times_s[is_in_room[signs.sensor_index]])
    hits, slots = (period.by_hour(each).sum(axis=0) for each in (active, watched))
    shares: Floats = hits / np.where(slots, slots, np.nan)
    return shares
