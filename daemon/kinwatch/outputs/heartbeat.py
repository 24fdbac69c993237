"""Calls an outside URL while kinwatch could raise and deliver an alarm. Its silence is the message."""

import time

from kinwatch.config.destinations import Heartbeat
from kinwatch.outputs.destination import DeliveryError, FaultLog, Health, Host
from kinwatch.outputs.http import call, read_url

_LOOK_S = 0.5
_RETRY_S = 15.0


class HeartbeatTask:
    def __init__(self, settings: Heartbeat, host: Host) -> None:
        self._url = read_url("heartbeat.url", settings.url)
        self._interval_s = settings.interval_s
        self._host = host
        self._complaint = FaultLog("No heartbeat is getting out", "The heartbeat is getting out again")

    def __call__(self) -> None:
        due_s = time.monotonic()
        overdue_s = due_s + self._interval_s  # until then it is only starting up
        while not self._host.stopping.wait(_LOOK_S):
            now_s = time.monotonic()
            if now_s < due_s:
                continue
            health = self._host.health()
            if health.ok:
                due_s = now_s + self._beat()
            elif now_s >= overdue_s:
                self._complaint.note(_ailment(health))

    def _beat(self) -> float:
        """Returns the seconds until the next."""
        try:
            call("GET", self._url)
        except DeliveryError as error:
            self._complaint.note(f"as for `heartbeat.url`, {error}")
            if error.is_refusal:
                return self._interval_s  # and no longer: once it is mended, silence would be a false alarm
            return max(error.pause_s(0), min(self._interval_s, _RETRY_S))
        self._complaint.note(None)
        return self._interval_s


def _ailment(health: Health) -> str:
    if not health.progressing:
        return "kinwatch is stuck"
    return "kinwatch cannot deliver alarms" if health.seeing else "kinwatch is blind"
