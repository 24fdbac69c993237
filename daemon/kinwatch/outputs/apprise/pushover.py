"""Pushover, whose emergency messages ring until someone acknowledges them.

Each such message has a receipt. kinwatch polls it, and passes an acknowledgement on. It stops the
ringing once the alarm has been taken or ended elsewhere, or a newer message rings in its place.
"""

import re
from functools import partial

import msgspec
import requests

from kinwatch.config.destinations import Notify
from kinwatch.domain.readings import AlarmCommand
from kinwatch.errors import InputError
from kinwatch.outputs.apprise.destination import AnswerPolling, NotifyDestination
from kinwatch.outputs.apprise.priorities import Loudness, loudness_of, priority_options
from kinwatch.outputs.apprise.service import AppriseService
from kinwatch.outputs.destination import REFUSAL_WAIT_S, Delivery, DeliveryError, DestinationContext
from kinwatch.outputs.host import BackgroundTask, FaultLog
from kinwatch.outputs.http import RefusedError, call, request
from kinwatch.text.notifications import one_line

POLL_S = 5.0  # the least that Pushover allows
_RETRY_S = 5.0  # likewise, after it has failed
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


class _Answer(msgspec.Struct):
    status: int = 0
    receipt: str = ""


class PushoverDestination(NotifyDestination):
    """Sends to Pushover, and follows the receipt of each message that rings."""

    task: BackgroundTask

    def __init__(self, settings: Notify, context: DestinationContext, service: AppriseService) -> None:
        super().__init__(settings, context, service)
        key, name = f"{context.key}.url", context.name
        try:
            plugin = service.build(priority="emergency")  # only then does Apprise check these two
        except Exception:
            raise InputError(f"`{key}`: `interval` must be 30 or more, and `expire` at most 10800") from None
        self._receipts_url = plugin.notify_url.removesuffix("messages.json") + "receipts"
        fault_log = FaultLog(f"Cannot follow the receipts of {name}", f"{name} gives receipts again")
        self._polling = AnswerPolling(context, fault_log)
        self.task = BackgroundTask(self._host, self._follow_receipts)

    def send(self, delivery: Delivery) -> None:
        loudness = loudness_of(delivery)
        ringing = _URGENT_RINGING if loudness == Loudness.URGENT else _RINGING
        options = priority_options("pushover", loudness) | (_TEST_RINGING if not delivery.alarm else ringing)
        try:
            self._service.notify(delivery, options, confirm=partial(self._confirm, delivery))
        except DeliveryError as error:
            # Its 429 is the month's quota, which no quick retry outlasts.
            error.wait_s = max(error.wait_s, REFUSAL_WAIT_S if error.is_refusal else _RETRY_S)
            raise

    def _follow_receipts(self) -> float | None:
        saved = self._saved()
        if saved and not self._polling.is_due():
            return POLL_S
        errors = []
        for receipt in sorted(saved, key=lambda each: -saved[each].number):
            if error := self._try_to_follow(receipt, saved):
                errors.append(error)
                if error.wait_s:
                    break  # Pushover blocks an address that goes on after a refusal
        if errors:
            self._polling.failed(errors[-1])
        else:
            self._polling.succeeded()
        return POLL_S if saved else None

    def _confirm(self, delivery: Delivery, response: requests.Response) -> None:
        """Apprise looks only at the HTTP status, and throws the receipt away."""
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except msgspec.DecodeError:
            raise DeliveryError("its answer is not Pushover's") from None
        if answer.status != 1:
            raise DeliveryError("Pushover did not accept it", wait_s=REFUSAL_WAIT_S, is_refusal=True)
        if re.fullmatch("[A-Za-z0-9]+", answer.receipt):
            self._remember(answer.receipt, delivery)
            if delivery.is_first_call:
                self._polling.hurry()

    def _saved(self) -> dict[str, _Ringing]:
        """By receipt."""
        return {
            key.removeprefix(_RECEIPT): msgspec.convert(value, _Ringing)
            for key, value in list(self._host.memory.items())
            if key.startswith(_RECEIPT)
        }

    def _remember(self, receipt: str, delivery: Delivery) -> None:
        if alarm := delivery.alarm:
            number = 1 + max((each.number for each in self._saved().values()), default=0)
            ringing = _Ringing(number, delivery.id, alarm.resident, alarm.id, alarm.state)
            self._host.memory[_RECEIPT + receipt] = msgspec.to_builtins(ringing)
            self.task.wake()

    def _try_to_follow(self, receipt: str, saved: dict[str, _Ringing]) -> DeliveryError | None:
        ringing = saved[receipt]
        try:
            if self._follow(receipt, ringing, any(each.replaces(ringing) for each in saved.values())):
                self._host.memory.pop(_RECEIPT + receipt, None)
        except RefusedError as error:
            if error.status in (400, 404):  # Pushover no longer knows it, which says nothing of the others
                self._host.memory.pop(_RECEIPT + receipt, None)
                return DeliveryError(str(error), wait_s=POLL_S)
            if error.is_permanent and self._host.alarm_state(ringing.alarm) is None:
                self._host.memory.pop(_RECEIPT + receipt, None)  # its ringing ends by itself
            return error
        except DeliveryError as error:
            return error
        return None

    def _follow(self, receipt: str, ringing: _Ringing, is_replaced: bool) -> bool:
        """Returns whether it is over."""
        plugin, url = self._service.plugin, f"{self._receipts_url}/{receipt}"
        token, verify = {"token": plugin.token}, plugin.verify_certificate
        with request("GET", f"{url}.json", params=token, verify=verify) as response:
            answer = response.json()
        if answer.get("acknowledged") == 1:
            if self.settings.acknowledge:
                by = self.settings.name or one_line(answer.get("acknowledged_by_device") or self._host.name)
                self._host.command(AlarmCommand(ringing.resident, "acknowledge", ringing.alarm, by))
            return True
        if answer.get("expired") == 1:
            return True
        if is_replaced or self._host.alarm_state(ringing.alarm) != ringing.state:
            call("POST", f"{url}/cancel.json", data=token, verify=verify)
            return True
        return False
