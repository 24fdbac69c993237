"""Picks the destination for a `[[notify]]` table by the service in its URL."""

from kinwatch.config.destinations import Notify
from kinwatch.config.secret import read_secret
from kinwatch.outputs.apprise.destination import NotifyDestination
from kinwatch.outputs.apprise.ntfy import NtfyDestination
from kinwatch.outputs.apprise.pushover import PushoverDestination
from kinwatch.outputs.apprise.service import AppriseService
from kinwatch.outputs.destination import DestinationContext

_WITH_ANSWERS = {"ntfy": NtfyDestination, "pushover": PushoverDestination}


def build_notify(settings: Notify, context: DestinationContext) -> NotifyDestination:
    key = f"{context.key}.url"
    service = AppriseService(key, read_secret(key, settings.url), context.on_broken)
    return _WITH_ANSWERS.get(service.name, NotifyDestination)(settings, context, service)
