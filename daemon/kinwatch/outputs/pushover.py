"""Pushover, whose emergency messages ring until someone acknowledges them.

Each such message has a receipt. kinwatch asks after it, and passes an acknowledgement on. It stops the
ringing once the alarm has been taken or ended elsewhere, or a newer message rings in its place.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from apprise.plugins.pushover import NotifyPushover

from kinwatch.config.notify import Notify
from kinwatch.errors import InputError
from kinwatch.inputs.readings import AlarmCommand
from kinwatch.outputs.apprise_service import Service
from kinwatch.outputs.complaint import Complaint
from kinwatch.outputs.destination import Delivery, DeliveryError, Host
from kinwatch.outputs.http import RefusedError, call, request
from kinwatch.outputs.priorities import Level, level_of, priority_options
from kinwatch.outputs.wording import one_line

POLL_S = 5.0  # the least that Pushover allows
_RECEIPT = "receipt/"
# Seconds between rings, and until they end. Pushover rings at most 50 times.
_RINGING = {"interval": 60, "expire": 3000}
_URGENT_RINGING = {"interval": 300, "expire": 3600}
_TEST_RINGING = {"interval": 60, "expire": 60}


class _Ringing(msgspec.Struct):
    """What is saved under each receipt."""

    number: int  # in order of sending
    delivery: str
    resident: str
    alarm: str
    state: str

    def replaces(self, other: "_Ringing") -> bool:
        return self.alarm == other.alarm and self.delivery != other.delivery and self.number > other.number


class _Plugin(NotifyPushover):  # type: ignore[misc]
    """Apprise builds the message, but would throw its receipt away."""

    on_receipt: Callable[[str], None]
    failure: DeliveryError | None = None

    def _send(self, payload: dict[str, Any], attach: Any = None) -> bool:
        try:
            with request("POST", self.notify_url, data=payload, verify=self.verify_certificate) as response:
                answer = response.json()
            if answer.get("status") != 1:
                raise DeliveryError("Pushover did not accept it")
        except DeliveryError as error:
            self.failure = error  # and on to the other groups
            return False
        if re.fullmatch("[A-Za-z0-9]+", answer.get("receipt", "")):
            self.on_receipt(answer["receipt"])
        return True


class PushoverDestination:
    def __init__(self, key: str, name: str, settings: Notify, service: Service, host: Host) -> None:
        try:
            plugin = service.build(priority="emergency")  # only then does Apprise check these two
        except Exception:
            raise InputError(f"`{key}`: `interval` must be 30 or more, and `expire` at most 10800") from None
        if plugin.invalid_targets:
            raise InputError(f"`{key}` names a device that cannot be; use up to 25 of a-z, 0-9, _ and -")
        self.settings = settings
        self._name = name
        self._service = service
        self._host = host
        self._receipts_url = plugin.notify_url.removesuffix("messages.json") + "receipts"
        self._complaint = Complaint(f"Cannot follow the receipts of {name}", f"{name} gives receipts again")

    def send(self, delivery: Delivery) -> None:
        level = level_of(delivery)
        ringing = _URGENT_RINGING if level == Level.URGENT else _RINGING
        options = priority_options("pushover", level) | (_TEST_RINGING if not delivery.alarm else ringing)
        plugin = self._service.build(_Plugin, **options)
        plugin.on_receipt = lambda receipt: self._remember(receipt, delivery)
        try:
            self._service.notify(plugin, delivery)
        except DeliveryError as error:
            raise plugin.failure or error from None

    def follow_receipts(self) -> None:
        while not self._host.stopping.wait(POLL_S):
            saved = self._saved()
            causes = [self._try_to_follow(receipt, saved) for receipt in saved]
            self._complaint.note(next(filter(None, causes), None))

    def _saved(self) -> dict[str, _Ringing]:
        """By receipt."""
        memory = self._host.memory.items()
        return {
            key.removeprefix(_RECEIPT): msgspec.convert(value, _Ringing)
            for key, value in memory.items()
            if key.startswith(_RECEIPT)
        }

    def _remember(self, receipt: str, delivery: Delivery) -> None:
        if alarm := delivery.alarm:
            number = 1 + max((each.number for each in self._saved().values()), default=0)
            ringing = _Ringing(number, delivery.id, alarm.resident, alarm.id, alarm.state)
            self._host.memory.set(_RECEIPT + receipt, msgspec.to_builtins(ringing))

    def _try_to_follow(self, receipt: str, saved: dict[str, _Ringing]) -> str | None:
        """Returns the cause of a failure."""
        ringing = saved[receipt]
        try:
            if self._follow(receipt, ringing, any(each.replaces(ringing) for each in saved.values())):
                self._host.memory.delete(_RECEIPT + receipt)
        except DeliveryError as error:
            if isinstance(error, RefusedError) and error.status in (400, 404):  # Pushover no longer knows it
                self._host.memory.delete(_RECEIPT + receipt)
            return str(error)
        return None

    def _follow(self, receipt: str, ringing: _Ringing, is_replaced: bool) -> bool:
        """Returns whether it is over."""
        plugin, url = self._service.plugin, f"{self._receipts_url}/{receipt}"
        token, verify = {"token": plugin.token}, plugin.verify_certificate
        with request("GET", f"{url}.json", params=token, verify=verify) as response:
            answer = response.json()
        if answer.get("acknowledged") == 1:
            if self.settings.acknowledge:
                by = self.settings.name or one_line(answer.get("acknowledged_by_device") or self._name)
                self._host.command(AlarmCommand(ringing.resident, "acknowledge", ringing.alarm, by))
            return True
        if answer.get("expired") == 1:
            return True
        if is_replaced or self._host.alarm_state(ringing.alarm) != ringing.state:
            call("POST", f"{url}/cancel.json", data=token, verify=verify)
            return True
        return False
