"""Calls an outside URL while kinwatch could raise and deliver an alarm. Its silence is the message."""

from kinwatch.config.destinations import Heartbeat
from kinwatch.outputs.destination import DeliveryError
from kinwatch.outputs.host import BackgroundTask, FaultLog, Health, Host
from kinwatch.outputs.http import call, read_url
from kinwatch.system import clock

_RECHECK_S = 0.5
_RETRY_S = 15.0


class HeartbeatTask(BackgroundTask):
    """Calls the heartbeat's URL at each interval, unless the daemon is unwell."""

    def __init__(self, settings: Heartbeat, host: Host) -> None:
        super().__init__(host, self._beat)
        self._url = read_url("heartbeat.url", settings.url)
        self._interval_s = settings.interval_s
        self._overdue_s = clock.monotonic_s() + settings.interval_s  # until then it is only starting up
        self._fault_log = FaultLog("No heartbeat is getting out", "The heartbeat is getting out again")

    def _beat(self) -> float:
        if not (health := self._host.health()).ok:
            if clock.monotonic_s() >= self._overdue_s:
                self._fault_log.note(_describe(health))
            return _RECHECK_S
        try:
            call("GET", self._url)
        except DeliveryError as error:
            self._fault_log.note(f"as for `heartbeat.url`, {error}")
            if error.is_refusal:
                return self._interval_s  # and no longer: once the URL works, silence would be a false alarm
            return max(error.pause_s(0), min(self._interval_s, _RETRY_S))
        self._fault_log.note(None)
        return self._interval_s


def _describe(health: Health) -> str:
    if not health.progressing:
        return "kinwatch is stuck"
    return "kinwatch cannot deliver alarms" if health.seeing else "kinwatch is blind"
