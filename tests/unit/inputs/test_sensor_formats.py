"""Each product's payloads, and the topics that follow from a sensor's own."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.config import Config, Sensor
from kinwatch.inputs.router import Message, Router
from kinwatch.inputs.sensor_formats import side_topics
from support.hubs import KINDS, PRODUCTS, START_S, HubHome, as_bytes, sensor_table

Z2M, HA, ESP = "zigbee2mqtt/x", "ha/sensor/x/state", "node/sensor/x/state"
DOOR, PIR = "zwave/5/113/0/Access_Control/Door_state", "zwave/5/113/0/Home_Security/Motion_sensor_status"
TELE, RESULT, RPC = "tele/x/SENSOR", "stat/x/RESULT", "shelly/events/rpc"
REFUSED = "refused"


def router_of(*residents):
    tables = [{"id": f"r{at}", "sensors": sensors} for at, sensors in enumerate(residents)]
    return Router(msgspec.convert({"residents": tables}, Config))


def read(router, topic, payload):
    errors = []
    return router.read(Message(topic, as_bytes(payload)), lambda *drop: errors.append(drop)), errors


def status(**params):
    return {"method": "NotifyStatus", "params": params}


def pushed(component, event):
    return {"method": "NotifyEvent", "params": {"events": [{"component": component, "event": event}]}}


CASES = [
    ("zigbee2mqtt", "contact", Z2M, {"contact": True}, {}, False),
    ("zigbee2mqtt", "contact", Z2M, {"contact": True}, {"invert": True}, True),
    ("zigbee2mqtt", "contact", Z2M, {"contact": False}, {"on_values": [False]}, True),
    ("zigbee2mqtt", "contact", f"{Z2M}/contact", "false", {}, True),
    ("zigbee2mqtt", "bed", Z2M, {"contact": True}, {}, True),
    ("zigbee2mqtt", "motion", Z2M, {"battery": 80, "occupancy": None}, {}, None),
    ("zigbee2mqtt", "motion", Z2M, {"battery": 80, "contact": False}, {}, REFUSED),
    ("zigbee2mqtt", "motion", Z2M, {"hello": 1}, {}, REFUSED),
    ("zigbee2mqtt", "motion", Z2M, {"occupancy": "perhaps"}, {}, REFUSED),
    ("zigbee2mqtt", "motion", Z2M, "true", {}, REFUSED),
    ("zigbee2mqtt", "power", Z2M, {"state": "ON", "power": 3}, {}, False),
    ("zigbee2mqtt", "power", Z2M, {"power": 15}, {}, None),
    ("zigbee2mqtt", "power", Z2M, {"power": 15}, {"threshold": 8}, True),
    *(
        ("zigbee2mqtt", "sos", Z2M, {"action": a}, {}, True)
        for a in ("single", "hold", "panic", "1_double", "on")
    ),
    *(("zigbee2mqtt", "sos", Z2M, {"action": a}, {}, None) for a in (None, "", "release", "off", "disarm")),
    ("zigbee2mqtt", "sos", Z2M, {"action": "single"}, {"on_values": ["hold"]}, None),
    ("zigbee2mqtt", "sos", Z2M, {"sos": True}, {}, True),
    ("zigbee2mqtt", "sos", f"{Z2M}/action", "emergency", {}, True),
    ("zigbee2mqtt", "fall", Z2M, {"action": "fall"}, {}, None),
    ("zigbee2mqtt", "fall", Z2M, {"status": "falling"}, {}, True),
    ("zigbee2mqtt", "fall", Z2M, {"status": "sitting"}, {}, False),
    ("zigbee2mqtt", "fall", Z2M, {"fall_status": "fall_warning"}, {}, False),
    ("zigbee2mqtt", "fall", Z2M, {"fall_down_status": "maybe_fall", "presence": True}, {}, False),
    ("zigbee2mqtt", "fall", Z2M, {"fall_status": "unknown"}, {}, None),
    ("zigbee2mqtt", "fall", Z2M, {"fall_status": "unknown"}, {"on_values": ["fall_alarm"]}, False),
    ("zigbee2mqtt", "fall", Z2M, {"a": "none"}, {"field": "a", "on_values": ["fall"]}, False),
    ("zigbee2mqtt", "motion", Z2M, {"presence": True, "motion_state": "static"}, {}, False),
    ("zigbee2mqtt", "motion", Z2M, {"presence": True, "motion_state": "static"}, {"on_values": [True]}, True),
    ("zigbee2mqtt", "motion", Z2M, {"state": "move"}, {}, True),
    ("zigbee2mqtt", "motion", Z2M, {"action": "tilt"}, {}, True),
    ("zigbee2mqtt", "presence", Z2M, {"state": "ON", "linkquality": 9}, {}, None),
    ("zigbee2mqtt", "sos", Z2M, {"action": "off_hold"}, {}, True),
    ("zigbee2mqtt", "sos", Z2M, {"action": "off_hold_release"}, {}, None),
    ("zigbee2mqtt", "sos", Z2M, {"contact": False}, {"field": "contact", "invert": True}, True),
    ("zigbee2mqtt", "sos", Z2M, {"contact": False, "battery": 90}, {"field": "action"}, None),
    ("zigbee2mqtt", "fall", Z2M, {"fall_detected": True}, {}, True),
    ("json", "fall", "x", {"fall_state": "fall"}, {}, True),
    ("json", "bed", "x", {"pressure_state": "sedentary"}, {}, True),
    ("json", "presence", "x", {"presence_state": "none"}, {}, False),
    ("homeassistant", "exit_door", HA, "on", {}, True),
    ("homeassistant", "motion", HA, "unknown", {}, None),
    ("homeassistant", "motion", HA, "21.5", {}, REFUSED),
    ("homeassistant", "sos", HA, "double", {}, True),
    ("homeassistant", "sos", HA, "None", {}, None),
    ("homeassistant", "sos", HA, "good morning", {}, REFUSED),
    ("esphome", "power", ESP, "nan", {}, None),
    ("esphome", "power", ESP, "inf", {}, REFUSED),
    ("esphome", "bed", ESP, "61.5", {"threshold": 30}, True),
    ("esphome", "sos", ESP, {"event_type": "press"}, {}, True),
    ("zwave", "contact", DOOR, "22", {}, True),
    ("zwave", "contact", DOOR, "23", {}, False),
    ("zwave", "contact", DOOR, {"id": "5-113", "value": 23, "lastUpdate": 5}, {}, False),
    ("zwave", "contact", DOOR, {"id": "5-113", "lastUpdate": 5}, {}, None),
    ("zwave", "motion", PIR, "8", {}, True),
    ("zwave", "motion", PIR, "3", {}, REFUSED),
    ("zwave", "sos", "zwave/5/91/0/scene/001", {"time": 1, "value": 0}, {}, True),
    ("zwave", "sos", "zwave/5/91/0/scene/001", {"time": 1, "value": 1}, {}, None),
    ("tasmota", "power", TELE, {"ENERGY": {"Power": [900, 0]}}, {}, True),
    ("tasmota", "power", TELE, {"ENERGY": {"Power": [900, 0]}}, {"field": "ENERGY.Power.1"}, False),
    ("tasmota", "power", TELE, {"Time": "2026-03-02T07:20:11"}, {}, REFUSED),
    ("tasmota", "motion", RESULT, {"Switch1": {"Action": "ON"}}, {}, True),
    ("tasmota", "sos", RESULT, {"POWER": "ON"}, {}, True),
    ("tasmota", "sos", RESULT, {"POWER": "ON"}, {"field": "Button1.Action"}, None),
    ("tasmota", "sos", RESULT, {"POWER2": "ON"}, {}, None),
    ("tasmota", "sos", RESULT, {"POWER2": "OFF"}, {"field": "POWER2"}, True),
    ("tasmota", "sos", RESULT, {"Uptime": "0T01:00:00", "POWER": "ON"}, {}, None),
    ("tasmota", "sos", RESULT, {"RfReceived": {"Data": "A1B2C3"}}, {}, REFUSED),
    ("tasmota", "sos", RESULT, {"Button2": {"Action": "SINGLE"}}, {"field": "Button2.Action"}, True),
    ("shelly", "power", RPC, status(**{"switch:0": {"output": True}}), {}, None),
    ("shelly", "power", RPC, status(**{"switch:1": {"apower": 90}}), {"field": "switch:1.apower"}, True),
    ("shelly", "power", "shelly/status/switch:0", {"id": 0, "apower": 0.0}, {}, False),
    ("shelly", "power", "shellies/plug/relay/0/power", "1200.5", {}, True),
    ("shelly", "sos", RPC, pushed("input:1", "long_push"), {"field": "input:0"}, None),
    ("shelly", "sos", RPC, pushed("input:1", "long_push"), {}, True),
    ("shelly", "sos", RPC, pushed("sys", "config_changed"), {}, None),
    ("shelly", "contact", "shellies/dw2/sensor/state", "close", {}, False),
    ("shelly", "motion", "shellies/pir/status", {"motion": True, "active": True, "bat": 87}, {}, True),
    ("shelly", "contact", "gw/status/bthomesensor:201", {"id": 201, "value": True}, {}, True),
    ("shelly", "sos", "gw/status/bthomesensor:200", {"id": 200, "value": 100}, {}, None),
    (
        "shelly",
        "motion",
        "shellyblugwg3/events/rpc",
        status(**{"bthomesensor:202": {"value": True}}),
        {},
        True,
    ),
    ("shelly", "motion", RPC, status(**{"bthomesensor:202": {"value": True}}), {}, None),
    (
        "shelly",
        "contact",
        RPC,
        status(**{"input:0": {"state": False}, "bthomesensor:202": {"value": True}}),
        {"field": "bthomesensor:202"},
        True,
    ),
    ("shelly", "motion", RPC, {"hello": 1}, {}, REFUSED),
    ("json", "motion", "x", {"a": [{"b": "yes"}]}, {"field": "a.0.b"}, True),
    ("json", "motion", "x", {"a": 1}, {"field": "a.b"}, REFUSED),
    ("json", "motion", "x", {"state": {"on": True}}, {}, REFUSED),
    ("json", "motion", "x", "[1]", {}, REFUSED),
    ("json", "presence", "x", {"state": "moving"}, {"on_values": ["Moving", "still"]}, True),
]


@pytest.mark.parametrize(("format", "kind", "topic", "payload", "keys", "expected"), CASES)
def test_what_a_payload_says(format, kind, topic, payload, keys, expected):
    router = router_of([{"name": "x", "kind": kind, "format": format, "topic": topic, **keys}])
    readings, errors = read(router, topic, payload)
    assert [each.active for each in readings] == [None if expected is REFUSED else expected]
    assert len(errors) == (expected is REFUSED)


@pytest.mark.parametrize("format", ["zigbee2mqtt", "homeassistant", "esphome", "tasmota", "shelly", "json"])
@pytest.mark.parametrize(
    ("kind", "on", "off"),
    [
        ("motion", ["large", "small", "Micro-move", "moving"], ["none", "static", "peaceful", "presence"]),
        ("presence", ["large", "static", "presence", "on_the_bed", "falling"], ["none", "absence"]),
        ("bed", ["sit", "sedentary", "presence_30min"], ["None", "none_5min"]),
        ("fall", ["fall", "Falling Detected"], ["none", "maybe_fall", "static", "motion", "Not Falling"]),
    ],
)
def test_the_words_of_real_devices_are_known_in_every_format(format, kind, on, off):
    router = router_of([{"name": "x", "kind": kind, "format": format, "topic": Z2M, "field": "a"}])
    is_bare = format in ("homeassistant", "esphome")
    said = {word: read(router, Z2M, word if is_bare else {"a": word})[0][0].active for word in on + off}
    assert said == {word: word in on for word in on + off}


@pytest.mark.parametrize(
    ("format", "topic", "hub", "availability", "battery"),
    [
        ("zigbee2mqtt", "z/a/b", "z/bridge/state", "z/a/b/availability", None),
        ("zigbee2mqtt", "z/a/occupancy", "z/bridge/state", "z/a/availability", "z/a/battery"),
        (
            "homeassistant",
            "h/binary_sensor/a_motion/state",
            "homeassistant/status",
            None,
            "h/sensor/a_battery/state",
        ),
        ("esphome", "flat/bed/binary_sensor/mat/state", "flat/bed/status", None, None),
        ("tasmota", "kettle/stat/RESULT", "kettle/tele/LWT", None, None),
        ("shelly", "shelly/status/switch:0", "shelly/online", None, None),
        ("shelly", "shellies/plug/relay/0/power", "shellies/plug/online", None, None),
        ("shelly", "shellies/door/sensor/state", None, None, "shellies/door/sensor/battery"),
        (
            "zwave",
            PIR,
            "zwave/_CLIENTS/ZWAVE_GATEWAY-zwave-js-ui/status",
            "zwave/5/status",
            "zwave/5/128/0/level",
        ),
    ],
)
def test_side_topics_follow_from_the_sensors_own(format, topic, hub, availability, battery):
    beside = side_topics(Sensor(name="x", kind="motion", format=format, topic=topic))
    assert (beside.hub, beside.availability, beside.battery) == (hub, availability, battery)


def test_a_side_topic_can_be_changed_or_turned_off():
    beside = side_topics(Sensor(name="x", kind="motion", topic=Z2M, hub_topic="up", availability_topic=""))
    assert (beside.hub, beside.availability) == ("up", None)


def test_sensors_and_residents_may_share_a_topic_and_a_bad_message_counts_once_for_each_resident():
    red = {"name": "red", "kind": "sos", "topic": Z2M, "on_values": ["hold"]}
    green = {"name": "green", "kind": "ok", "topic": Z2M, "on_values": ["single"]}
    router = router_of([red, green], [red | {"on_values": ["double"]}])
    for action, owner in (("hold", "r0"), ("double", "r1")):
        readings, _ = read(router, Z2M, {"action": action})
        assert [(each.resident, each.sensor) for each in readings if each.active] == [(owner, "red")]
    _, errors = read(router, Z2M, {"colour": "blue"})
    assert [resident for resident, _, _ in errors] == ["r0", "r1"]
    assert "'colour'" in str(errors[0][2])


@pytest.mark.parametrize("product", PRODUCTS, ids=lambda product: product.format)
def test_buttons_and_fall_sensors_are_the_urgent_routes(product):
    router = router_of([sensor_table(product, name) for name in KINDS])
    assert router.urgent_topics == {"kinwatch/r0/command", *map(product.topic, ("red", "green", "radar"))}


WORDS = st.sampled_from(
    [
        *("occupancy", "contact", "action", "battery", "battery_low", "last_seen", "power", "state", "value"),
        *("time", "status", "ENERGY", "Power", "Switch1", "Button1", "Action", "method", "params", "events"),
        *("event", "component", "NotifyEvent", "NotifyStatus", "input:0", "event_type", "on", "Dead", "id"),
        *("POWER", "RfReceived", "Data", "event_cnt", "motion_state", "bat", "bthomesensor:200", "update"),
        *("unavailable", "fall_status", "0", "2026-13-45T25:00", "0001-01-01T00:00+23:00"),
    ]
)
LEAVES = (
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | WORDS | st.text(max_size=5)
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=10,
)
ODD = [
    b"[" * 100_000,
    b'{"a":' * 50_000,
    b"9" * 5000,
    b"1e999",
    b'"\\ud800"',
    b"\xff",
    b" ",
    "\N{SUPERSCRIPT TWO}".encode(),
]
PAYLOADS = (
    VALUES.map(lambda value: json.dumps(value).encode()) | st.binary(max_size=12) | st.sampled_from(ODD)
)


@pytest.mark.parametrize("product", PRODUCTS, ids=lambda product: product.format)
@given(payloads=st.lists(PAYLOADS, min_size=3, max_size=3))
def test_no_payload_on_any_topic_raises_anything_but_a_counted_error(product, payloads):
    home = HubHome(product)
    for payload in payloads:
        home.send((topic, payload) for topic in home.router.routes)
    assert not home.alarms("monitor_fault")


def mutations(value, others):
    """The value with any one part of it replaced."""
    yield from others
    if isinstance(value, dict):
        yield from (value | {key: part} for key in value for part in mutations(value[key], others))
    elif isinstance(value, list):
        yield from ([part] for part in mutations(value[0], others))


@pytest.mark.parametrize("product", PRODUCTS, ids=lambda product: product.format)
def test_a_real_payload_with_any_part_garbled_is_never_motion(product):
    home = HubHome(product)
    for name in KINDS:
        home.state(name, False, retained=True)
    for name in KINDS:
        is_button = name in ("red", "green")
        for topic, payload in (
            product.press(name, START_S) if is_button else product.state(name, False, START_S)
        ):
            garbled = mutations(payload, [None, [], [[]], {}, {"a": []}, "x y", 10**400, 1e300])
            home.send((topic, each) for each in garbled)
    assert home.dropped
    assert not [event for event in home.events if event.is_news and event.sensor.kind not in ("sos", "ok")]
