"""The report on one resident, and the rendering of pages. Values are escaped, and a page loads nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from kinwatch import __version__
from kinwatch.text.quantities import counted, duration
from kinwatch_training.report.alarms import alarm_histories
from kinwatch_training.report.blindness import blindness
from kinwatch_training.report.charts import SIDE
from kinwatch_training.report.days import activity_chart, limit_chart, nights_chart, rooms_chart
from kinwatch_training.report.period import Period, long_date
from kinwatch_training.report.record import Record
from kinwatch_training.report.trends import lasting_changes, tallies, trends
from kinwatch_training.report.worn import moving_activities, worn_charts


def render(template: str, **values: object) -> bytes:
    environment = Environment(
        loader=PackageLoader("kinwatch_training.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, SIDE=SIDE, counted=counted, duration=duration)
    return environment.get_template(template).render(values).encode(errors="replace")


def resident_page(record: Record, most_days: int) -> bytes:
    period = Period(record, most_days)
    histories, tallied = alarm_histories(period), tallies(period)
    is_cut = period.start_s > record.span_s[0]
    return render(
        "resident.html",
        record=record,
        dates=" to ".join(dict.fromkeys(map(long_date, (period.dates[0], period.dates[-1])))),
        days=len(period),
        earliest=long_date(period.local(record.span_s[0])) if is_cut else None,
        activity=activity_chart(period, histories),
        moving=moving_activities(period),
        trends=trends(period, tallied),
        lasting_changes=lasting_changes(tallied),
        nights=nights_chart(period),
        rooms=rooms_chart(period),
        wearables=worn_charts(period),
        limit=limit_chart(period),
        alarms=[history for history in histories if history.is_about_resident],
        maintenance=[history for history in histories if not history.is_about_resident],
        earlier_alarms=len({change.id for change in record.changes}) - len(histories),
        blindness=blindness(period),
    )
