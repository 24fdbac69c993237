"""Quantities in the words that a carer would use."""

from kinwatch.domain.time import DAY_S, HOUR_S, MINUTE_S


def duration(seconds: float) -> str:
    """Such as "40 seconds", "25 minutes", "3 hours 10 minutes" or "4 days"."""
    if seconds < 1.5 * MINUTE_S:
        return counted(round(seconds), "second")
    if seconds >= 2 * DAY_S:
        return counted(round(seconds / DAY_S), "day")
    hours, minutes = divmod(round(seconds / MINUTE_S), round(HOUR_S / MINUTE_S))
    return " ".join(counted(count, unit) for count, unit in ((hours, "hour"), (minutes, "minute")) if count)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
