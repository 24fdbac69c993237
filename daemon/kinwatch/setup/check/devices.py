"""What each device says while `check` listens, read by the daemon's own router."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from kinwatch.config import Config, Sensor, Wearable
from kinwatch.detectors.health.sensor import retains_status
from kinwatch.domain.readings import HubReport, Motion, SensorReport
from kinwatch.domain.topics import command_topic
from kinwatch.errors import PayloadError
from kinwatch.inputs.router import Message, Router
from kinwatch.inputs.sensor_formats import side_topics
from kinwatch.setup.check.verdict import Verdict, fault, ok, some_of, warning
from kinwatch.setup.check.wearable import ENOUGH_S, check_wearable, heard_s
from kinwatch.setup.discovery.zigbee import LIST_SUFFIX, read_devices
from kinwatch.system import clock

_MOST_KEPT_S = 120.0
_MOST_SUGGESTIONS = 20  # each compares a name with every other

_Device = tuple[str, str]  # resident and name


@dataclass
class _SensorState:
    """The latest of all that a sensor has reported."""

    is_heard: bool = False
    was_on: bool = False  # at any time, in a live message
    active: bool | None = None
    value: float | None = None
    available: bool | None = None
    battery_percent: float | None = None
    battery_low: bool | None = None
    unread: str | None = None

    def note(self, report: SensorReport) -> None:
        self.is_heard |= report.is_heard
        self.unread = report.unread.quote if report.unread else self.unread
        self.was_on |= bool(report.active) and not report.retained
        for key in ("active", "value", "available", "battery_percent", "battery_low"):
            if getattr(report, key) is not None:
                setattr(self, key, getattr(report, key))

    def describe(self, sensor: Sensor) -> str:
        if sensor.traits.is_button:
            state = "pressed" if self.was_on else "heard, but not pressed"
        elif self.value is not None and sensor.traits.quantity:
            state = f"{self.value:g} {sensor.traits.quantity.unit}"
        else:
            state = "heard" if self.active is None else sensor.traits.state_names[self.active]
        return state if self.battery_percent is None else f"{state}, battery {self.battery_percent:.0f}%"


class DeviceCheck:
    """Collects what the configured devices send, and then gives a verdict on each."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._router = Router(config)
        self._motions: dict[_Device, list[Motion]] = defaultdict(list)
        self._arrivals_s: dict[_Device, list[float]] = defaultdict(list)
        self._heard_s: dict[_Device, float] = defaultdict(float)
        self._reports: dict[_Device, _SensorState] = defaultdict(_SensorState)
        self._hubs: dict[str, bool] = {}
        self._errors: dict[str, PayloadError] = {}  # by topic
        self._messages: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._paired: dict[str, dict[str, bool]] = {}  # by Zigbee2MQTT's base topic: is each device enabled?
        self._suggestions = 0
        self._sensors = [sensor for resident in config.residents for sensor in resident.sensors]
        self._lists = {base + LIST_SUFFIX for base in map(_zigbee_base, self._sensors) if base}

    @property
    def topics(self) -> list[str]:
        commands = {command_topic(resident.id) for resident in self._config.residents}
        return sorted(self._router.routes.keys() - commands | self._lists)

    def hear(self, message: Message) -> None:
        if message.topic in self._lists and (devices := read_devices(message.payload)):
            base = message.topic.removesuffix(LIST_SUFFIX)
            self._paired[base] = {each.friendly_name: not each.disabled for each in devices}
        self._messages[message.topic] += 1
        for reading in self._router.read(message, self._note_drop):
            if isinstance(reading, Motion):
                device = reading.resident, reading.wearable
                if self._heard_s[device] < _MOST_KEPT_S:
                    self._motions[device].append(reading)
                    self._arrivals_s[device].append(clock.monotonic_s())
                    self._heard_s[device] += heard_s([reading])
            elif isinstance(reading, SensorReport):
                self._reports[reading.resident, reading.sensor].note(reading)
            elif isinstance(reading, HubReport):
                self._hubs[reading.hub] = reading.online

    def has_heard_all(self) -> bool:
        return all(
            all(self._heard_s[resident.id, each.name] >= ENOUGH_S for each in resident.wearables)
            and all(self._reports[resident.id, each.name].is_heard for each in resident.sensors)
            for resident in self._config.residents
        )

    def silent_wearables(self) -> list[Wearable]:
        return [each for each in self._config.wearables if not self._messages[each.topic]]

    def verdicts(self, other_topics: list[str]) -> Iterator[Verdict]:
        """`other_topics` are the topics of streams that the config does not have."""
        for topic, online in self._hubs.items():
            if not online:
                yield fault("hub", f"{topic} says offline; start that hub or device, or check its network")
        yield from self._judge_access()
        for resident in self._config.residents:
            whose = f"{resident.id}: " if len(self._config.residents) > 1 else ""
            for wearable in resident.wearables:
                subject, motions = whose + wearable.name, self._motions[resident.id, wearable.name]
                if dropped := self._drops(subject, wearable.topic, is_usable=bool(motions)):
                    yield dropped
                if motions:
                    arrivals_s = self._arrivals_s[resident.id, wearable.name]
                    yield from check_wearable(subject, wearable, motions, arrivals_s)
                elif not dropped:
                    yield fault(subject, self._silence(wearable, other_topics))
            for sensor in resident.sensors:
                yield self._judge(whose + sensor.name, sensor, self._reports[resident.id, sensor.name])

    def _judge_access(self) -> Iterator[Verdict]:
        """Mosquitto grants a forbidden subscription, so only a message shows that a topic can be read."""
        heard = {sensor.format for sensor in self._sensors if self._has_come(sensor)}
        # Other formats may just be quiet. But with a login, and nothing from any, an access list is likelier.
        all_due = not heard and bool(self._config.mqtt.username)
        due = (each for each in self._sensors if all_due or (retains_status(each) and side_topics(each).hub))
        if topics := sorted({sensor.topic for sensor in due if sensor.format not in heard}):
            yield fault(
                "broker",
                f"nothing came on {some_of(topics)}, not even a hub's status; let kinwatch's login read "
                "those topics in the access list, or if it may, start the hub and set a sensor off",
            )

    def _has_come(self, sensor: Sensor) -> bool:
        beside = side_topics(sensor)
        topics = (sensor.topic, beside.hub, beside.availability, beside.battery)
        return _zigbee_base(sensor) in self._paired or any(self._messages[each] for each in topics if each)

    def _note_drop(self, _: str, topic: str, error: PayloadError) -> None:
        self._errors.setdefault(topic, error)
        self._dropped[topic] += 1

    def _drops(self, subject: str, topic: str, *, is_usable: bool) -> Verdict | None:
        if topic not in self._errors:
            return None
        count = f"{self._dropped[topic]} of {self._messages[topic]} messages on {topic} cannot be used"
        return (warning if is_usable else fault)(subject, f"{count}: {self._errors[topic]}")

    def _silence(self, wearable: Wearable, other_topics: list[str]) -> str:
        if self._messages[wearable.topic]:
            return f"{wearable.topic} brings no live samples; turn it on, and check `format` and `device_id`"
        nothing = f"nothing came on {wearable.topic}"
        if other_topics:
            found = some_of(other_topics)
            return f"{nothing}, but a wearable sends on {found}; if that is this one, correct `topic`"
        if any(device.topic == wearable.topic for device in self._config.bridge.devices):
            return f"{nothing}; start `kinwatch bridge`, or read its log: journalctl -u kinwatch-bridge"
        return f"{nothing}; turn it on, and check its broker, its topic and the broker's access list"

    def _judge(self, subject: str, sensor: Sensor, latest: _SensorState) -> Verdict:
        level = latest.battery_percent
        is_unread = latest.active is None and latest.value is None and latest.unread is not None
        if dropped := self._drops(subject, sensor.topic, is_usable=not is_unread):
            return dropped
        if is_unread:
            remedy = "set it off while `check` listens, and if this stays, set its `field` and `on_values`"
            return fault(subject, f"no {sensor.kind} state can be read in {latest.unread}; {remedy}")
        if latest.available is False:
            return fault(subject, "its hub reports it as offline; check its battery and range")
        if latest.battery_low or (level is not None and level <= sensor.battery_low_percent):
            return warning(subject, "its battery is low; replace it")
        if not latest.is_heard:
            return self._judge_quiet(subject, sensor)
        return ok(subject, latest.describe(sensor))

    def _judge_quiet(self, subject: str, sensor: Sensor) -> Verdict:
        base = _zigbee_base(sensor)
        if base not in self._paired:
            remedy = "set it off while `check` listens, and if that does not help, correct `topic`"
            return warning(subject, f"nothing came on {sensor.topic}; {remedy}")
        paired, name = self._paired[base], sensor.topic.removeprefix(f"{base}/")
        of_one_key = (side_topics(sensor).availability or "").removeprefix(f"{base}/").rpartition("/")[0]
        is_enabled = paired.get(name, paired.get(of_one_key))
        if is_enabled:
            return ok(subject, "paired, and quiet; set it off while `check` listens to see it work")
        if is_enabled is False:
            return fault(subject, "it is disabled in Zigbee2MQTT; enable it there")
        self._suggestions += 1
        near = get_close_matches(name, paired, 1) if self._suggestions <= _MOST_SUGGESTIONS else []
        remedy = f"did you mean {base}/{near[0]}?" if near else "pair it, or correct `topic`"
        return fault(subject, f"Zigbee2MQTT has no device {name!r}; {remedy}")


def _zigbee_base(sensor: Sensor) -> str:
    hub = side_topics(sensor).hub if sensor.format == "zigbee2mqtt" else None
    return hub.removesuffix("/bridge/state") if hub and hub.endswith("/bridge/state") else ""
