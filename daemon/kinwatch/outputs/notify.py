"""A phone, or anything else that Apprise reaches."""

from apprise import Apprise

from kinwatch.config.notify import Notify
from kinwatch.errors import InputError
from kinwatch.outputs.destination import Delivery, DeliveryError


class NotifyDestination:
    def __init__(self, name: str, settings: Notify) -> None:
        self.settings = settings
        self._apprise = Apprise()
        if not self._apprise.add(settings.url):
            raise InputError(f"{name}: `url` is not one that Apprise knows; check it against Apprise's list")

    def send(self, delivery: Delivery) -> None:
        if not self._apprise.notify(body=delivery.body, title=delivery.title):
            raise DeliveryError("the service did not accept it")
