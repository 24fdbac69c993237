"""The report on one resident, for a family or a nurse."""

from kinwatch_training.report.alarms import stories
from kinwatch_training.report.blindness import blindness
from kinwatch_training.report.days import activity_chart, nights_chart
from kinwatch_training.report.limit import limit_chart
from kinwatch_training.report.measures import tallies
from kinwatch_training.report.pages import render
from kinwatch_training.report.period import Period, long_date
from kinwatch_training.report.record import Record
from kinwatch_training.report.rooms import rooms_chart
from kinwatch_training.report.trends import lasting_changes, trends
from kinwatch_training.report.worn import moving_activities, worn_charts


def resident_page(record: Record, most_days: int) -> bytes:
    period = Period(record, most_days)
    told, tallied = stories(period), tallies(period)
    is_cut = period.start_s > record.span_s[0]
    return render(
        "resident.html",
        record=record,
        dates=" to ".join(dict.fromkeys(map(long_date, (period.dates[0], period.dates[-1])))),
        days=len(period),
        earliest=long_date(period.local(record.span_s[0])) if is_cut else None,
        activity=activity_chart(period, told),
        moving=moving_activities(period),
        trends=trends(period, tallied),
        lasting_changes=lasting_changes(tallied),
        nights=nights_chart(period),
        rooms=rooms_chart(period),
        wearables=worn_charts(period),
        limit=limit_chart(period),
        alarms=[story for story in told if story.is_about_resident],
        upkeep=[story for story in told if not story.is_about_resident],
        earlier_alarms=len({change.id for change in record.changes}) - len(told),
        blindness=blindness(period),
    )
