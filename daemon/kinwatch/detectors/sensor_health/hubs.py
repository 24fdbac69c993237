"""Whether a hub is down: it says so, all of its sensors stop together, or nothing of it gets through."""

from collections.abc import Sequence

import msgspec

from kinwatch.clock import HOUR_S
from kinwatch.config import Sensor
from kinwatch.detectors.sensor_health.timers import FaultTimer
from kinwatch.detectors.sensor_health.vitals import SensorMonitor

AWAITED_S = HOUR_S  # a broker may grant a forbidden subscription, and just keep its messages back

_LAST_WORDS_S = 10.0  # a hub that shuts down may pass on a few reports after its goodbye
_EARLY = 0.75  # of a sensor's limit: so the hub is blamed before any one of its sensors is


class HubMonitor(msgspec.Struct):
    offline_s: float | None = None  # monotonic: when it said so
    is_mute: bool = False
    trouble: FaultTimer = msgspec.field(default_factory=FaultTimer)
    retains: bool = False  # the broker has had a copy of something from it
    awaited_s: float | None = None  # for how long a word has been due, since subscribing

    @property
    def is_unheard(self) -> bool:
        return self.awaited_s is not None and self.awaited_s >= AWAITED_S

    def hear(self, *, retained: bool) -> bool:
        """Anything on its topics shows that they get through. Returns whether they had not."""
        was_unheard, self.awaited_s = self.is_unheard, None
        self.retains |= retained
        return was_unheard

    def relayed(self, now_s: float) -> bool:
        """A live report proves that it is up, should its `online` be missed. Returns whether it was down."""
        was_down = self.is_mute or self.offline_s is not None
        self.is_mute = False
        if self.offline_s is not None and now_s - self.offline_s > _LAST_WORDS_S:
            self.offline_s = None
        return was_down

    def is_down(self, members: Sequence[SensorMonitor], watched_s: float) -> bool:
        if len(members) > 1 and not self.is_mute and _stopped_together(members, watched_s):
            self.is_mute = True
            for vitals in members:  # each gets its full time to check in, once the hub is back
                vitals.pulse.last_s = watched_s
        all_offline = len(members) > 1 and all(vitals.is_offline for vitals in members)
        return self.offline_s is not None or self.is_mute or all_offline or self.is_unheard


def retains_status(sensor: Sensor) -> bool:
    """Whether its product leaves a status with the broker, for every new subscriber."""
    return sensor.format in ("zigbee2mqtt", "esphome", "tasmota", "shelly") and sensor.hub_topic is None


def _stopped_together(members: Sequence[SensorMonitor], watched_s: float) -> bool:
    quiet_s = watched_s - max(vitals.pulse.last_s for vitals in members)
    overdue = (each for each in members if each.has_pulse and quiet_s > _EARLY * each.pulse_limit_s)
    return sum(vitals.silence is None for vitals in overdue) > 1
