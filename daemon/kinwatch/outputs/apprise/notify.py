"""A phone, or anything else that Apprise reaches."""

from collections.abc import Callable

from kinwatch.alarms.allowance import HUB_APP_LIMIT, Quota
from kinwatch.config.destinations import Notify
from kinwatch.config.secret import read_secret
from kinwatch.errors import InputError, refuse
from kinwatch.outputs.apprise.priorities import level_of, priority_options
from kinwatch.outputs.apprise.service import Service
from kinwatch.outputs.destination import Delivery, Destination, Host, Task


class NotifyDestination:
    def __init__(self, name: str, settings: Notify, service: Service) -> None:
        self.settings = settings
        self.quota = Quota(name, HUB_APP_LIMIT) if service.name == "home_assistant" else None
        self._service = service

    def send(self, delivery: Delivery) -> None:
        self._service.notify(delivery, priority_options(self._service.name, level_of(delivery)))


def build_notify(
    place: str,
    name: str,
    settings: Notify,
    host_for: Callable[[str], Host],
    on_broken: Callable[[InputError], None] = refuse,
) -> tuple[Destination, Task | None]:
    """The task, if there is one, listens for carers' answers."""
    key = f"{place}.url"
    service = Service(key, read_secret(key, settings.url), on_broken)
    host, task_host = host_for(name), host_for(f"answers from {name}")  # a fault of one is none of the other
    if service.name == "ntfy":
        from kinwatch.outputs.apprise.ntfy import NtfyDestination

        ntfy = NtfyDestination(key, name, settings, service, host, task_host)
        return ntfy, ntfy.listen
    if service.name == "pushover":
        from kinwatch.outputs.apprise.pushover import PushoverDestination

        pushover = PushoverDestination(key, name, settings, service, host, task_host)
        return pushover, pushover.follow_receipts
    return NotifyDestination(name, settings, service), None
