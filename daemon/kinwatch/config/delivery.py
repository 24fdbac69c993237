"""Where alarms go besides the broker."""

from kinwatch.config.section import Section


class Notify(Section, frozen=True, kw_only=True):
    url: str
