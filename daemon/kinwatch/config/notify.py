"""`[[notify]]`: a phone, or anything else that Apprise reaches."""

from kinwatch.config.delivery import DestinationTable


class Notify(DestinationTable, frozen=True, kw_only=True):
    url: str
