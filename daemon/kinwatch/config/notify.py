"""`[[notify]]`: a phone, or anything else that Apprise reaches."""

from kinwatch.config.delivery import DestinationTable
from kinwatch.secret import Secret


class Notify(DestinationTable, frozen=True, kw_only=True):
    url: Secret
    acknowledge: bool = True  # from the notification, where the service can: ntfy and Pushover
