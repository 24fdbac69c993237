"""Each product's messages as it sends them by default, and a home that hears them through the router."""

import json
from datetime import UTC, datetime

import msgspec

from kinwatch.config import Config
from kinwatch.detectors.catalogue import HOME_DETECTORS
from kinwatch.detectors.home import HomeDetector
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.inputs.router import Message, Router
from kinwatch.models.part import ModelSet, ResidentModels

START_S = datetime(2026, 1, 12, 14, tzinfo=UTC).timestamp()
KINDS = {
    "door": "exit_door",
    "fridge": "contact",
    "hall": "motion",
    "lounge": "presence",
    "bed": "bed",
    "kettle": "power",
    "red": "sos",
    "green": "ok",
    "radar": "fall",
}


def on_off(on, words=("off", "on")):
    return words[on]


class Zigbee2Mqtt:
    format = "zigbee2mqtt"

    def topic(self, name):
        return f"zigbee2mqtt/flat/{name}"

    def state(self, name, on, wall_s, battery=90):
        field = {
            "door": {"contact": not on},
            "fridge": {"contact": not on},
            "lounge": {"presence": on},
            "kettle": {"state": "ON", "power": 1980 * on, "voltage": 231},
            "radar": {"fall_status": "fall_alarm" if on else "normal"},
        }.get(name, {"occupancy": on})
        return [(self.topic(name), {**field, "battery": battery, "linkquality": int(wall_s) % 200})]

    def press(self, name, wall_s, battery=90):
        topic, rest = self.topic(name), {"battery": battery, "linkquality": 80}
        pressed = (topic, {"action": "emergency", **rest})
        return [pressed, (f"{topic}/action", "emergency"), (topic, {"action": "", **rest}), pressed]

    def online(self, name, on):
        return [(f"{self.topic(name)}/availability", {"state": on_off(on, ("offline", "online"))})]

    def hub(self, name, on):
        return [("zigbee2mqtt/bridge/state", {"state": on_off(on, ("offline", "online"))})]


class HomeAssistant:
    format = "homeassistant"

    def topic(self, name):
        return f"ha/{'sensor' if name == 'kettle' else 'binary_sensor'}/{name}/state"

    def state(self, name, on, wall_s, battery=90):
        value = str(1980.0 * on) if name == "kettle" else on_off(on)
        return [(f"ha/sensor/{name}_battery/state", str(battery)), (self.topic(name), value)]

    def press(self, name, wall_s, battery=90):
        return [each for on in (True, True, False) for each in self.state(name, on, wall_s, battery)]

    def online(self, name, on):
        return [(self.topic(name), "unknown" if on else "unavailable")]

    def hub(self, name, on):
        return [("homeassistant/status", on_off(on, ("offline", "online")))]


class EspHome(HomeAssistant):
    format = "esphome"

    def topic(self, name):
        return super().topic(name).replace("ha/", f"{name}node/")

    def state(self, name, on, wall_s, battery=90):
        value = str(1980.0 * on) if name == "kettle" else on_off(on).upper()
        return [(f"{name}/battery", str(battery)), (self.topic(name), value)]

    def hub(self, name, on):
        return [(f"{name}node/status", on_off(on, ("offline", "online")))]

    online = hub


class ZWave:
    format = "zwave"

    def topic(self, name):
        value = {
            "door": "notification/endpoint_0/Access_Control/Door_state",
            "fridge": "notification/endpoint_0/Access_Control/Door_state",
            "hall": "notification/endpoint_0/Home_Security/Motion_sensor_status",
            "kettle": "meter/endpoint_0/value/66049",
            "red": "central_scene/endpoint_0/scene/001",
            "green": "central_scene/endpoint_0/scene/001",
        }.get(name, "sensor_binary/endpoint_0/Any")
        return f"zwave/flat/{name}/{value}"

    def state(self, name, on, wall_s, battery=90):
        value = {"door": 23 - on, "fridge": 23 - on, "hall": 8 * on, "kettle": 1980.4 * on}.get(name, on)
        return self._values(name, wall_s, battery, {"value": value})

    def press(self, name, wall_s, battery=90):
        return self._values(name, wall_s, battery, {"value": 2}, {"value": 2}, {"value": 1}, {})

    def online(self, name, on):
        return [(f"zwave/flat/{name}/status", {"value": on, "status": "Asleep" if on else "Dead"})]

    def hub(self, name, on):
        return [("zwave/_CLIENTS/ZWAVE_GATEWAY-zwave-js-ui/status", {"value": on, "time": 1})]

    def _values(self, name, wall_s, battery, *values):
        time = {"time": round(1000 * wall_s)}
        level = (f"zwave/flat/{name}/battery/endpoint_0/level", {**time, "value": battery})
        return [level, *((self.topic(name), time | value) for value in values)]


class Tasmota:
    format = "tasmota"

    def topic(self, name):
        return f"stat/{name}/RESULT" if name in ("red", "green") else f"tele/{name}/SENSOR"

    def state(self, name, on, wall_s, battery=90):
        value = {"ENERGY": {"Power": 1980 * on}} if name == "kettle" else {"Switch1": on_off(on).upper()}
        time = f"{datetime.fromtimestamp(wall_s, UTC):%Y-%m-%dT%H:%M:%S}"
        return [(f"{name}/battery", str(battery)), (self.topic(name), {"Time": time, **value})]

    def press(self, name, wall_s, battery=90):
        actions = ((self.topic(name), {"Button1": {"Action": action}}) for action in ("HOLD", "CLEAR"))
        return [(f"{name}/battery", str(battery)), *actions]

    def hub(self, name, on):
        return [(f"tele/{name}/LWT", on_off(on, ("Offline", "Online")))]

    online = hub


class Shelly:
    format = "shelly"

    def topic(self, name):
        return f"shelly-{name}/events/rpc"

    def state(self, name, on, wall_s, battery=90):
        value = {"switch:0": {"apower": 1980.4 * on}} if name == "kettle" else {"input:0": {"state": on}}
        power = {"devicepower:0": {"battery": {"percent": battery}}}
        return [self._notify(name, "Status", wall_s, power), self._notify(name, "Status", wall_s, value)]

    def press(self, name, wall_s, battery=90):
        events = ({"component": "input:0", "event": event} for event in ("btn_down", "btn_up", "single_push"))
        notices = (self._notify(name, "Event", wall_s, {"events": [event]}) for event in events)
        return [self.state(name, False, wall_s, battery)[0], *notices]

    def hub(self, name, on):
        return [(f"shelly-{name}/online", on_off(on, ("false", "true")))]

    online = hub

    def _notify(self, name, what, wall_s, params):
        return self.topic(name), {"src": name, "method": f"Notify{what}", "params": {"ts": wall_s, **params}}


class Json:
    format = "json"

    def topic(self, name):
        return f"diy/{name}"

    def state(self, name, on, wall_s, battery=90):
        value = {"power": 1980 * on} if name == "kettle" else {"state": on}
        return [(self.topic(name), {**value, "battery": battery, "time": wall_s})]

    def press(self, name, wall_s, battery=90):
        return [(self.topic(name), {"pressed": True, "battery": battery})] * 2

    def hub(self, name, on):
        return [("diy/status", on_off(on, ("offline", "online")))]

    def online(self, name, on):
        return [(f"diy/{name}/status", on_off(on, ("offline", "online")))]


PRODUCTS = [Zigbee2Mqtt(), HomeAssistant(), EspHome(), ZWave(), Tasmota(), Shelly(), Json()]


def sensor_table(product, name):
    """The five keys, and those that the product has no convention for."""
    table = {"name": name, "kind": KINDS[name], "room": name, "format": product.format}
    if product.format in ("esphome", "tasmota"):
        table["battery_topic"] = f"{name}/battery"
    if product.format == "json":
        table |= {"hub_topic": "diy/status", "availability_topic": f"diy/{name}/status"}
    return table | {"topic": product.topic(name)}


def as_bytes(payload):
    if isinstance(payload, bytes):
        return payload
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


class _Nothing(msgspec.Struct):
    pass


class HubHome:
    """`events` are what the engine's detectors were shown, and `dropped` what the router refused."""

    def __init__(
        self,
        product,
        names=tuple(KINDS),
        *,
        sensors=(),
        on_error=None,
        start_s=START_S,
        zone="UTC",
        **resident,
    ):
        tables = [*(sensor_table(product, name) for name in names), *sensors]
        residents = [{"id": "ann", "sensors": tables, **resident}]
        self.config = msgspec.convert({"timezone": zone, "residents": residents}, Config)
        self.product, self.now = product, Now(1000.0, start_s)
        self.events, self.changes, self.dropped = [], [], []
        self._options = {"on_error": on_error} if on_error else {}
        self._begin()

    def send(self, messages, retained=False):
        for topic, payload in messages:
            message = Message(topic, as_bytes(payload), retained)
            self.step(*self.router.read(message, lambda *drop: self.dropped.append(drop)))

    def state(self, name, on, battery=90, retained=False):
        self.send(self.product.state(name, on, self.now.wall_s, battery), retained)

    def press(self, name, battery=90, retained=False):
        self.send(self.product.press(name, self.now.wall_s, battery), retained)

    def step(self, *readings):
        self.changes += self.engine.step(readings, self.now)

    def wait(self, minutes):
        left_s = 60.0 * minutes
        while left_s > 0:
            stride_s = min(left_s, 60.0 if minutes <= 30 else 600.0)
            self.now = Now(self.now.monotonic_s + stride_s, self.now.wall_s + stride_s)
            left_s -= stride_s
            self.step()

    def live(self, hours, name="hall"):
        """Someone trips this sensor every hour."""
        for _ in range(hours):
            self.state(name, True)
            self.wait(2)
            self.state(name, False)
            self.wait(58)

    def restart(self):
        saved = self.engine.save()
        self.now = Now(5.0, self.now.wall_s + 60)
        self._begin()
        self.engine.resume(*saved)

    def news(self, name=None):
        return [each.active for each in self.events if each.is_news and name in (None, each.sensor.name)]

    def alarms(self, kind, state="raised"):
        return [alarm for alarm in self.changes if (alarm.kind, alarm.state) == (kind, state)]

    @property
    def last_activity_s(self):
        return self.engine.status("ann").last_activity_wall_s

    def _begin(self):
        home = self

        class Witness(HomeDetector):
            def begin(self):
                home.context = self.context
                return _Nothing()

            def notice(self, event, now):
                home.events.append(event)
                return ()

        self.router = Router(self.config)
        models = {"ann": ResidentModels({"pendant": ModelSet({})})}
        HOME_DETECTORS["witness"] = Witness
        try:
            self.engine = Engine(self.config, models, self.now, **self._options)
        finally:
            del HOME_DETECTORS["witness"]
