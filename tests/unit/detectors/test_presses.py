"""Every press counts, however a device words it, and nothing else does."""

from datetime import UTC, datetime

import pytest

from kinwatch.domain.readings import BrokerLink
from support.hubs import START_S, HubHome

Z2M, RESULT, EVENT = "zigbee2mqtt/x", "stat/x/RESULT", "ha/event/x/state"
DOOR, PANIC = "zwave/5/113/0/Access_Control/Door_state", "zwave/5/113/0/Emergency_Alarm/Alarm_status"
BLU, GEN1, TEXT = "gw/status/bthomesensor:201", "shellies/x/input_event/0", "node/sensor/x/state"
PRESS, NOTHING = True, False


def home_with(format, topic, kind="sos", **keys):
    return HubHome(None, (), sensors=[{"name": "x", "kind": kind, "format": format, "topic": topic, **keys}])


def heard(home, *messages):
    """Whether these messages, ten minutes after the last, make a press."""
    home.wait(10)
    before = home.news().count(True)
    home.send(messages)
    return home.news().count(True) > before


def radio(code):
    return {"Time": "2026-01-12T14:00:00", "RfReceived": {"Sync": 9000, "Data": code}}


def scripted(**data):
    event = {"component": "script:1", "event": "shelly-blu", "data": data}
    return {"method": "NotifyEvent", "params": {"events": [event]}}


def timed(wall_s):
    return datetime.fromtimestamp(wall_s, UTC).isoformat()


LATCHED = [
    ({"sos": False, "battery": 90, "linkquality": 1}, NOTHING),
    ({"sos": True, "battery": 90, "linkquality": 2}, PRESS),
    ({"sos": True, "battery": 89, "linkquality": 3}, NOTHING),
    ({"sos": True, "battery": 89, "linkquality": 4}, PRESS),
    ({"sos": True, "battery": 89, "voltage": 2900}, NOTHING),
    ({"sos": True, "battery": 89}, PRESS),
]
# fmt: off
STORIES = {
    "a Zigbee flag that stays true": ("zigbee2mqtt", Z2M, {}, LATCHED),
    "a JSON flag that stays true": ("json", "x", {}, LATCHED),
    "a Zigbee flag that was never false": ("zigbee2mqtt", Z2M, {}, LATCHED[1:]),
    "a search for new firmware": ("zigbee2mqtt", Z2M, {}, [
        ({"sos": True, "update": {"state": "idle"}}, PRESS),
        ({"sos": True, "update": {"state": "available"}}, NOTHING),
    ]),
    "a Zigbee pull cord": ("zigbee2mqtt", Z2M, {}, [
        ({"contact": True}, NOTHING), ({"contact": False}, PRESS), ({"contact": False}, NOTHING),
        ({"contact": True}, NOTHING), ({"contact": False}, PRESS),
    ]),
    "a Z-Wave pull cord": ("zwave", DOOR, {}, [
        ("23", NOTHING), ("22", PRESS), ("22", NOTHING), ("23", NOTHING), ("22", PRESS),
    ]),
    "a Z-Wave notification": ("zwave", PANIC, {}, [
        ({"time": 1, "value": 0}, NOTHING), ({"time": 2, "value": 3}, PRESS),
        ({"time": 2, "value": 3}, NOTHING), ({"time": 3, "value": 3}, PRESS),
    ]),
    "a Tasmota relay": ("tasmota", RESULT, {}, [
        ({"POWER": "ON"}, PRESS), ({"POWER": "ON"}, NOTHING), ({"POWER": "OFF"}, PRESS),
    ]),
    "a Tasmota relay's own topic": ("tasmota", "stat/x/POWER", {}, [("OFF", PRESS), ("ON", PRESS)]),
    "a code at a Tasmota bridge": ("tasmota", "tele/x/RESULT", {"on_values": ["A1B2C3"]}, [
        (radio("A1B2C3"), PRESS), (radio("A1B2C3"), PRESS), (radio("0F0F0F"), NOTHING),
        (radio("A1B2C3"), PRESS),
    ]),
    "a code in JSON": ("json", "433toMQTT", {"on_values": [1394004]}, [
        ({"value": 5592405, "delay": 310}, NOTHING), ({"value": 1394004, "delay": 315}, PRESS),
        ({"value": 1394004, "delay": 317}, PRESS),
    ]),
    "a code at an ESPHome bridge": ("esphome", TEXT, {"on_values": ["A1B2C3"]}, [
        ("0F0F0F", NOTHING), ("A1B2C3", PRESS), ("A1B2C3", PRESS),
    ]),
    "a short code from rtl_433": ("json", "rtl_433/events", {"field": "id", "on_values": [912]}, [
        ({"id": 7, "cmd": 14}, NOTHING), ({"id": 912, "cmd": 14}, PRESS), ({"id": 912, "cmd": 2}, PRESS),
    ]),
    "a key learnt by a bridge": ("tasmota", RESULT, {"field": "RfReceived.RfKey", "on_values": [1]}, [
        ({"RfReceived": {"RfKey": 1}}, PRESS),
    ] * 2),
    "a code in Home Assistant": ("homeassistant", "ha/sensor/x/state", {"on_values": ["A1B2C3"]}, [
        ("0F0F0F", NOTHING), ("A1B2C3", PRESS), ("A1B2C3", PRESS), ("0F0F0F", NOTHING),
    ]),
    "a JSON flag beside an uptime": ("json", "x", {}, [
        ({"sos": on, "uptime": at, "snr": at}, on) for at, on in enumerate((NOTHING, PRESS, PRESS))
    ]),
    "a JSON pull cord": ("json", "x", {}, [
        ({"open": False}, NOTHING), ({"open": True}, PRESS), ({"open": True}, NOTHING),
        ({"state": "closed"}, NOTHING), ({"state": "open"}, PRESS), ({"state": "open"}, NOTHING),
    ]),
    "a pull cord on a contact with a siren": ("zigbee2mqtt", Z2M, {}, [
        ({"contact": True, "alarm": False}, NOTHING), ({"contact": False, "alarm": False}, PRESS),
    ]),
    "a Z-Wave scene from the cache": ("zwave", "zwave/5/91/0/scene/001", {}, [
        ({"time": 1000 * (START_S - 9e6), "value": 0}, NOTHING),
        ({"time": 1000 * (START_S + 1200), "value": 0}, PRESS),
    ]),
    "a Z-Wave notification from the cache": ("zwave", PANIC, {}, [
        ({"time": 1000 * (START_S - 9e6), "value": 3}, NOTHING),
        ({"time": 1000 * (START_S + 1200), "value": 3}, PRESS),
    ]),
    "a Shelly BLU button through a script": ("shelly", "gw/events/rpc", {}, [
        (scripted(battery=100), NOTHING), (scripted(button=1), PRESS), (scripted(button=0), NOTHING),
        (scripted(button=[0, 2, 0, 0]), PRESS),
    ]),
    "an ESPHome action": ("esphome", TEXT, {}, [("idle", NOTHING), ("single", PRESS), ("single", PRESS)]),
    "a Shelly Gen1 button": ("shelly", GEN1, {}, [
        ({"event": "", "event_cnt": 0}, NOTHING), ({"event": "S", "event_cnt": 1}, PRESS),
        ({"event": "S", "event_cnt": 1}, NOTHING), ({"event": "S", "event_cnt": 2}, PRESS),
    ]),
    "a Shelly BLU button": ("shelly", BLU, {}, [
        ({"id": 201, "value": 1, "last_updated_ts": START_S - 9000}, NOTHING),
        ({"id": 201, "value": 1, "last_updated_ts": START_S + 1200}, PRESS),
        ({"id": 201, "value": 1, "last_updated_ts": START_S + 1200}, NOTHING),
        ({"id": 201, "value": 0, "last_updated_ts": START_S + 2400}, NOTHING),
    ]),
    "a Shelly BLU button at a gateway with no clock": ("shelly", BLU, {}, [
        ({"id": 201, "value": 2, "last_updated_ts": 0}, PRESS),
    ] * 2),
    "an event entity that is restored": ("homeassistant", EVENT, {}, [
        ("unknown", NOTHING), (timed(START_S - 9e6), NOTHING), ("unavailable", NOTHING),
        ("unknown", NOTHING), (timed(START_S - 8e6), NOTHING), (timed(START_S + 3600), PRESS),
    ]),
    "an event entity whose clock is a day behind": ("homeassistant", EVENT, {}, [
        (timed(START_S - 9e6), NOTHING), (timed(START_S - 86400), PRESS),
    ]),
}
# fmt: on


@pytest.mark.parametrize("story", STORIES)
def test_each_press_is_heard_and_nothing_else(story):
    format, topic, keys, steps = STORIES[story]
    home = home_with(format, topic, **keys)
    assert [heard(home, (topic, payload)) for payload, _ in steps] == [is_press for _, is_press in steps]
    assert not home.dropped


@pytest.mark.parametrize("story", STORIES)
def test_a_retained_copy_is_never_a_press(story):
    format, topic, keys, steps = STORIES[story]
    home = home_with(format, topic, **keys)
    for payload, _ in steps:
        home.wait(10)
        home.send([(topic, payload)], retained=True)
    assert not home.alarms("sos")


@pytest.mark.parametrize("greeting", ["zigbee2mqtt/bridge/state", "homeassistant/status"])
def test_a_flag_that_its_hub_repeats_after_a_restart_is_no_press(greeting):
    home, flag = home_with("zigbee2mqtt", Z2M), (Z2M, {"sos": True, "battery": 90})
    home.send([flag])
    home.wait(2)
    home.send([(greeting, "online")])
    home.wait(0.5)
    home.send([flag])
    assert home.news() == [True]
    assert heard(home, flag)


@pytest.mark.parametrize(("field", "is_stuck"), [("sos", False), ("contact", True)])
def test_a_cord_that_stays_pulled_is_stuck_but_a_flag_that_stays_true_is_not(field, is_stuck):
    home = home_with("zigbee2mqtt", Z2M)
    for is_pressed in (False, True):
        home.send([(Z2M, {field: is_pressed != (field == "contact")})])
    home.wait(120)
    assert bool(home.alarms("sensor_silent")) == is_stuck


def says_flag(home, after_min, on=True):
    """Whether it is taken for a press."""
    home.wait(after_min)
    before = len(home.news())
    home.send([(Z2M, {"sos": on, "battery": 90})])
    return len(home.news()) > before


@pytest.mark.parametrize("format", ["zigbee2mqtt", "json"])
@pytest.mark.parametrize("period_min", [5, 55, 240])
@pytest.mark.parametrize("restarts_its_timer", [False, True])
def test_a_check_in_with_the_flag_still_true_is_no_press(format, period_min, restarts_its_timer):
    home = home_with(format, Z2M)
    assert not any(says_flag(home, period_min, False) for _ in range(4))
    assert says_flag(home, 0.3 * period_min)
    assert not says_flag(home, period_min * (1 if restarts_its_timer else 0.7))
    assert not any(says_flag(home, period_min) for _ in range(5))
    assert says_flag(home, 0.1)  # even just after one
    assert says_flag(home, 0.4 * period_min)


@pytest.mark.parametrize(("gap_min", "believed"), [(60, 4), (10, 8), (1440, 8)])
def test_a_flag_that_was_never_false_shows_its_rhythm_unless_a_person_could_keep_it(gap_min, believed):
    home = home_with("zigbee2mqtt", Z2M)
    assert [says_flag(home, gap_min) for _ in range(8)] == [PRESS] * believed + [NOTHING] * (8 - believed)


def test_a_button_that_says_nothing_but_its_presses_has_no_rhythm():
    home = home_with("json", "x")
    for _ in range(8):
        home.wait(50)
        assert heard(home, ("x", {"sos": True}))


def test_an_ok_flag_that_stays_true_does_not_keep_saying_that_all_is_well():
    home = home_with("zigbee2mqtt", Z2M, "ok", field="sos")
    assert [heard(home, (Z2M, {"sos": on})) for on in (False, True, True)] == [NOTHING, PRESS, NOTHING]


def test_the_state_in_which_a_relay_starts_is_no_press():
    home = home_with("tasmota", RESULT)
    assert not heard(home, ("tele/x/LWT", "Online"), (RESULT, {"POWER": "OFF"}))
    assert heard(home, (RESULT, {"POWER": "ON"}))
    assert not heard(home, ("tele/x/LWT", "Offline"), ("tele/x/LWT", "Online"), (RESULT, {"POWER": "OFF"}))


@pytest.mark.parametrize("lost", ["broker", "device"])
def test_a_toggle_that_was_missed_does_not_hide_the_next(lost):
    home = home_with("tasmota", RESULT)
    assert heard(home, (RESULT, {"POWER": "ON"}))
    if lost == "broker":
        home.step(BrokerLink("ann", False), BrokerLink("ann", True))
    else:
        home.send([("tele/x/LWT", "Offline"), ("tele/x/LWT", "Online")])
    assert [heard(home, (RESULT, {"POWER": "ON"})) for _ in range(2)] == [PRESS, NOTHING]


@pytest.mark.parametrize("kind", ["motion", "exit_door", "fall"])
def test_any_sensors_code_is_an_event_each_time_and_a_neighbours_is_none(kind):
    home = home_with("tasmota", "tele/x/RESULT", kind, on_values=["A1B2C3"])
    for code in ("A1B2C3", "A1B2C3", "0F0F0F"):
        heard(home, *[("tele/x/RESULT", radio(code))] * 3)
    assert home.news() == [True, True]


def test_an_event_entity_is_pressed_only_by_its_listed_types():
    home, types = home_with("homeassistant", EVENT, on_values=["long_press"]), "ha/event/x/event_type"
    for kind, presses in (("initial_press", 0), ("long_press", 1), ("long_release", 1)):
        home.wait(1 / 60)
        home.send([(EVENT, timed(home.now.wall_s)), (types, f'"{kind}"')])
        assert len(home.news()) == presses
    last = timed(home.now.wall_s)
    assert not heard(home, (EVENT, last), (types, '"long_press"'))
    home.wait(1)
    assert len(home.news()) == 1


def test_a_press_whose_type_never_comes_counts():
    home = home_with("homeassistant", EVENT, on_values=["long_press"])
    home.send([(EVENT, timed(home.now.wall_s))])
    home.wait(3 / 60)
    assert len(home.alarms("sos")) == 1
