"""A message is not an event: this decides which reports tell of something that has just happened.

- A live change of state is an event. A state that is said again is not.
- A state is only *found* if it is retained, if it is the first after a hub's restart or a spell of being
  unavailable, or if there is nothing to compare it with. So is an "on" that was only interrupted by
  the restart: a device starts as off, until it has measured.
- A motion sensor that says "on" again, soon, with no other reading changed, has seen more motion.
- A sensor that has not rested for a day and a night no longer shows activity.
- A button is believed whenever it may have been pressed, since a swallowed press costs more than a false one.
"""

import math
from typing import NamedTuple

import msgspec

from kinwatch.clock import HOUR_S, MINUTE_S
from kinwatch.config import Resident, Sensor
from kinwatch.config.devices import DOOR_KINDS, URGENT_KINDS
from kinwatch.detectors.home import HomeEvent, shows_activity
from kinwatch.inputs.readings import HubReport, SensorReport
from kinwatch.inputs.sensor_formats import side_topics
from kinwatch.saving import Saved, Stateful

# A sensor chatters after this long with no such rest. In the public homes, none does for 11 h.
CHATTER_S, REST_S = 18 * HOUR_S, 15 * MINUTE_S
WARM_UP_S = MINUTE_S  # a device that has restarted may say "off" for this long, whatever is true

_ECHO_S = (-5.0, 60.0)  # around the moment at which a hub is due to repeat its cache
_ECHOES_KEPT = 4
_ROUTINE_ONLINE_S = 10 * MINUTE_S
_ONE_PRESS_S = 2.0  # messages this close together tell of one press
_ONE_FALL_S = MINUTE_S
_MORE_MOTION_S = (5.0, 150.0)  # after the last: later, and the hub's timer would have cleared it
_LONGEST_MOTION_S = 30 * MINUTE_S  # the most by which a state that is stuck on can delay an alarm
_THERMOSTAT_S = 10 * MINUTE_S  # an appliance that is back on this soon may have switched itself


class Sifted(NamedTuple):
    event: HomeEvent | None
    is_fresh: bool  # the sensor itself has just spoken, so it is alive


class _Track(msgspec.Struct):
    active: bool | None = None
    stamp: str | float | None = None
    fingerprint: int | None = None
    battery_percent: float | None = None
    changed_s: float = -math.inf
    went_off_s: float = -math.inf
    said_on_s: float = -math.inf  # the last "on" that may have been new
    dipped_s: float = -math.inf  # when it was last found off after a restart, having been on
    fired_s: float = -math.inf
    restless_since_s: float = 0.0
    echoes_s: list[float] = []  # when cached state is due to be repeated
    unavailable: bool = False
    missed: bool = False  # kinwatch was not listening for some time since its last state
    clears: bool = False  # it has been known to say "off"
    spoke_live: bool = False


class _State(msgspec.Struct):
    tracks: dict[str, _Track] = {}
    online_s: dict[str, float] = {}  # when each hub last said so, unless it has said otherwise since


class Sieve(Stateful[_State]):
    def __init__(self, resident: Resident) -> None:
        self._pets, self._is_person = resident.pets, resident.is_person
        self._sensors = {sensor.name: sensor for sensor in resident.sensors}
        self._hubs = {sensor.name: side_topics(sensor).hub for sensor in resident.sensors}
        self.state = _State({name: _Track() for name in self._sensors})

    def restore(self, saved: Saved) -> None:
        super().restore(saved)
        self.state.tracks = {name: self.state.tracks.get(name, _Track()) for name in self._sensors}
        self.interrupt()

    def interrupt(self) -> None:
        """Messages may have been missed."""
        for track in self.state.tracks.values():
            track.missed = True

    def lose(self, topic: str, now_s: float) -> None:
        """Messages on this topic were shed. Among a hub's may have been word of its restart."""
        for name, track in self.state.tracks.items():
            track.missed |= topic == self._sensors[name].topic
            if topic == self._hubs[name]:
                _expect_echo(track, now_s)

    def hub_reported(self, report: HubReport, now_s: float) -> None:
        # A hub that says so all the time has not restarted, and at kinwatch's start there is nothing to hide.
        is_routine = now_s - self.state.online_s.get(report.hub, 0.0) < _ROUTINE_ONLINE_S
        self.state.online_s[report.hub] = now_s if report.online else -math.inf
        if not report.retained and not (report.online and is_routine):
            for name, hub in self._hubs.items():
                if hub == report.hub:
                    _expect_echo(self.state.tracks[name], now_s)

    def sift(self, report: SensorReport, now_s: float) -> Sifted:
        sensor, track = self._sensors[report.sensor], self.state.tracks[report.sensor]
        if report.battery_percent is not None:
            track.battery_percent = report.battery_percent
        if report.is_event and report.active is not None:
            track.active = report.active
            return Sifted(self._event(sensor, track, report.active, now_s, is_news=True), True)
        is_echo = _is_echo(report, track, now_s)
        is_copy = report.retained or (report.stamp is not None and report.stamp == track.stamp)
        event = None
        if report.active is not None:
            event = self._judge(sensor, track, report, now_s, is_echo, is_copy)
            _remember(track, report, now_s)
        track.stamp = report.stamp or track.stamp
        is_news = event is not None and event.is_news
        return Sifted(event, is_news or (report.is_heard and not (is_echo or is_copy)))

    def _judge(
        self, sensor: Sensor, track: _Track, report: SensorReport, now_s: float, is_echo: bool, is_copy: bool
    ) -> HomeEvent | None:
        active = bool(report.active)
        if sensor.kind in URGENT_KINDS:
            said = active and _is_call(sensor, track, report, is_echo, is_copy)
            happened = said and _stands_alone(sensor, track, now_s)
        elif report.is_trigger:
            happened = active and not (is_echo or is_copy) and _stands_alone(sensor, track, now_s)
        elif active != track.active:
            is_found = report.retained or is_echo or now_s - track.dipped_s <= WARM_UP_S
            is_news = not is_found and _was_seen_to_change(sensor, track, report, now_s)
            track.dipped_s = now_s if is_echo and track.active else -math.inf
            track.said_on_s = now_s if is_news else -math.inf
            return self._event(sensor, track, active, now_s, is_news=is_news)
        else:
            happened = active and not (is_echo or is_copy) and _is_more_motion(sensor, track, report, now_s)
        return self._event(sensor, track, active, now_s, is_news=True) if happened else None

    def _event(
        self, sensor: Sensor, track: _Track, active: bool, now_s: float, *, is_news: bool
    ) -> HomeEvent:
        is_believed = is_news and not (self._is_person and _chatters(track, now_s))
        is_activity = is_believed and shows_activity(sensor, active, pets=self._pets)
        return HomeEvent(sensor, active, is_activity, is_news, track.battery_percent)


def _chatters(track: _Track, now_s: float) -> bool:
    if now_s - track.fired_s >= REST_S:
        track.restless_since_s = now_s
    track.fired_s = now_s
    return now_s - track.restless_since_s > CHATTER_S


def _expect_echo(track: _Track, due_s: float) -> None:
    track.echoes_s = [*track.echoes_s[-_ECHOES_KEPT:], due_s]


def _is_echo(report: SensorReport, track: _Track, now_s: float) -> bool:
    """Whether this may be a hub that is back repeating what it had. The first state ends the doubt."""
    is_live = report.is_heard and not report.retained
    if report.available is False:
        track.unavailable = True
    elif track.unavailable and (report.available or is_live):
        track.unavailable = False
        _expect_echo(track, now_s)
    if report.echo_in_s is not None:
        _expect_echo(track, now_s + report.echo_in_s)
    is_due = any(_ECHO_S[0] <= now_s - at_s <= _ECHO_S[1] for at_s in track.echoes_s)
    if report.active is not None:
        track.echoes_s = [at_s for at_s in track.echoes_s if now_s - at_s < _ECHO_S[0]]
    return is_live and is_due


def _remember(track: _Track, report: SensorReport, now_s: float) -> None:
    track.spoke_live |= not report.retained
    if not report.is_trigger:
        if report.active != track.active:
            track.went_off_s = now_s if track.active else track.went_off_s
            track.active, track.changed_s = report.active, now_s
        track.clears |= not report.active
        track.fingerprint, track.missed = report.fingerprint, False


def _is_call(sensor: Sensor, track: _Track, report: SensorReport, is_echo: bool, is_copy: bool) -> bool:
    if report.retained:  # but a fall that began while kinwatch was not listening, and still holds, is one
        return sensor.kind == "fall" and track.active is False and not report.is_trigger
    if report.is_trigger:
        new, old = report.stamp, track.stamp  # after a crash, a hub may come back with an earlier press
        went_back = is_echo and isinstance(new, float) and isinstance(old, float) and new < old
        return not (is_copy or went_back)
    if not track.active:
        return True
    never_clears = report.fingerprint is not None and not track.clears
    return not (is_copy or is_echo) and (never_clears or not track.spoke_live)


def _stands_alone(sensor: Sensor, track: _Track, now_s: float) -> bool:
    since_s, track.said_on_s = now_s - track.said_on_s, now_s
    return since_s > (_ONE_FALL_S if sensor.kind == "fall" and track.active else _ONE_PRESS_S)


def _was_seen_to_change(sensor: Sensor, track: _Track, report: SensorReport, now_s: float) -> bool:
    # After a gap, a door that changed meanwhile shows it in its next battery report.
    overtaken = (
        track.missed and sensor.kind in {*DOOR_KINDS, "bed"} and report.fingerprint != track.fingerprint
    )
    if track.active is None or overtaken:
        return bool(report.active) and sensor.kind in ("motion", "exit_door")  # neither stays on for long
    return not (sensor.kind == "power" and report.active and now_s - track.went_off_s < _THERMOSTAT_S)


def _is_more_motion(sensor: Sensor, track: _Track, report: SensorReport, now_s: float) -> bool:
    alone = report.fingerprint is not None and report.fingerprint == track.fingerprint
    soon = _MORE_MOTION_S[0] <= now_s - track.said_on_s <= _MORE_MOTION_S[1]
    if sensor.kind == "motion" and alone and soon and now_s - track.changed_s <= _LONGEST_MOTION_S:
        track.said_on_s = now_s
        return True
    return False
