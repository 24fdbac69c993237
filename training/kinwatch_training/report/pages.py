"""Templates to pages. Every value is escaped, and the page's own policy lets it load and run nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from kinwatch import __version__
from kinwatch.text.quantities import counted, duration
from kinwatch_training.report.charts import SIDE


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
