"""`init` on ESPHome's, Z-Wave's and Home Assistant's entities, and the daemon's router on what it drafts."""

from pathlib import Path

import pytest

from kinwatch.config.file import parse_config
from kinwatch.inputs.router import Message, Router
from kinwatch.setup.discovery.survey import Survey
from kinwatch.setup.draft import SetupChoices, draft
from support import announcements as hub
from support.guarded_broker import GuardedBroker, password_of
from support.hubs import as_bytes

HOME_SECURITY, ACCESS = "notification/endpoint_0/Home_Security", "notification/endpoint_0/Access_Control"


class Home:
    def __init__(self, *messages):
        self.survey, plan, path = Survey(), SetupChoices({}), Path("kinwatch.toml")
        for topic, payload in messages:
            self.survey.hear(Message(topic, as_bytes(payload), retained=True))
        plan.adopt([], self.survey.sensors())
        plan.expect_wearable("wearables/ann")
        self._config = parse_config(draft(plan, path), path)
        self.sensors = {each.name: each for each in self._config.residents[0].sensors}
        self.kinds = {name: each.kind for name, each in self.sensors.items()}
        self.unused = dict(plan.unused)

    def reads(self, name, *payloads):
        router, topic = Router(self._config), self.sensors[name].topic
        messages = (Message(topic, as_bytes(payload)) for payload in payloads)
        reports = (router.read(each, lambda *cause: pytest.fail(str(cause))) for each in messages)
        return [report.active for (report,) in reports]


def esphome(node, name, device_class=None):
    key = name.lower().replace(" ", "_")
    _, config = hub.esphome_entity(node, name, device_class, stat_t=f"{node}/binary_sensor/{key}/state")
    return f"homeassistant/binary_sensor/{node}/{key}/config", config


@pytest.mark.parametrize("node", ["mr60fda2", "bathroom-fall-radar"])
@pytest.mark.parametrize("fall", ["Falling Detected", "Falling Information", "Fall Detected"])
def test_a_fall_radar_on_esphome(node, fall):
    home = Home(
        esphome(node, fall),
        esphome(node, "Person Information", "occupancy"),
        esphome(node, "Calibrating"),
        esphome(node, "Status", "connectivity"),
    )
    assert home.kinds == {f"{node} {fall}": "fall", f"{node} Person Information": "presence"}
    assert home.reads(f"{node} {fall}", "ON", "OFF") == [True, False]
    assert home.unused.keys() == {f"{node} Calibrating", f"{node} Status"}


def test_a_pull_cord_on_a_contact_calls_when_it_opens():
    home = Home(*hub.zigbee_list({"bath cord": hub.CONTACT}))
    assert home.kinds == {"bath cord": "sos"}
    assert home.reads("bath cord", {"contact": True}, {"contact": False}) == [False, True]


def test_only_the_button_of_a_call_device_calls():
    home = Home(esphome("sos", "Button"), esphome("sos", "Charger"), esphome("battery-pir", "Eye", "motion"))
    assert home.kinds == {"sos Button": "sos", "battery-pir Eye": "motion"}


def test_a_zwave_door_is_its_state_and_not_its_cover():
    gateway = "zwave/_CLIENTS/ZWAVE_GATEWAY-attic/status"
    home = Home(
        hub.zwave_entity("front", "binary_sensor", f"{HOME_SECURITY}/Cover_status", device_class="opening"),
        hub.zwave_entity("front", "binary_sensor", f"{ACCESS}/Door_state", payload_on=22),
        hub.zwave_entity("front", "binary_sensor", f"{ACCESS}/Door_state_simple", device_class="door"),
        hub.zwave_entity("front", "binary_sensor", "sensor_binary/endpoint_0/Door-Window"),
        (gateway, {"value": True}),
    )
    ((name, door),) = home.sensors.items()
    assert (door.kind, door.hub_topic, "/Door_state" in door.topic) == ("exit_door", gateway, True)
    assert home.reads(name, {"time": 1, "value": 22}, {"time": 2, "value": 23}) == [True, False]
    assert "tamper" in home.unused["front_cover_status"]
    assert len(home.unused) == 3


@pytest.mark.parametrize("keys", ["central_scene/endpoint_0", "91/0"])
def test_a_zwave_button_is_its_key(keys):
    home = Home(
        hub.zwave_entity("panic", "sensor", f"{keys}/scene/001"),
        hub.zwave_entity("panic", "sensor", f"{keys}/slowRefresh"),
        hub.zwave_entity("panic", "binary_sensor", "notification/endpoint_0/System/Hardware_status"),
        hub.zwave_entity("panic", "binary_sensor", "battery/endpoint_0/isLow", device_class="battery"),
        hub.zwave_entity("lamp", "sensor", f"{keys}/scene/001"),
    )
    assert home.kinds == {"panic_001": "sos"}
    assert home.reads("panic_001", {"time": 1, "value": 0}, {"time": 2}) == [True, None]


def test_statestream_without_attributes_is_judged_by_the_end_of_each_name():
    names = {
        "front_door_window_door_is_open": "exit_door",
        "front_door_tampering_product_cover_removed": None,
        "fall_radar_falling_detected": "fall",
        "fall_radar_person_information": "presence",
        "hall_pir_occupancy": "motion",
        "sos_low_battery_level": None,
    }
    home = Home(*((f"ha/binary_sensor/{name}/state", "off") for name in names))
    assert home.kinds == {name: kind for name, kind in names.items() if kind}
    assert home.survey.may_lack_entities


def test_entities_that_have_never_changed_are_found_in_the_hubs_list():
    listed = [
        {"id": "event.sos", "device_class": "button", "area": "Bathroom"},
        {"id": "binary_sensor.radar_fall", "device_class": None, "area": None},
        {"id": "binary_sensor.kinwatch_ann_safety", "device_class": "safety", "area": None},
    ]
    online = "homeassistant/status", "online"
    assert Home(online).survey.may_lack_entities
    home = Home(online, ("ha/kinwatch_entities", listed))
    assert not home.survey.may_lack_entities
    assert {each.topic: (each.kind, each.room) for each in home.sensors.values()} == {
        "ha/event/sos/state": ("sos", "bathroom"),
        "ha/binary_sensor/radar_fall/state": ("fall", None),
    }


def test_devices_that_announce_nothing_are_listed():
    home = Home(("tele/kettle/LWT", "Online"), ("shellyplug-a1/online", "true"), ("other/online", "true"))
    assert home.unused.keys() == {"kettle", "shellyplug-a1"}


def test_discovery_passes_the_shipped_access_list(kinwatch, tmp_path):
    password = tmp_path / "password"
    password.write_text(password_of("kinwatch"))
    with GuardedBroker(tmp_path / "broker") as broker:
        hub.retain(broker.login("kettle"), [esphome("kettle", "Falling Detected")])
        motion = hub.zwave_entity("hall", "binary_sensor", f"{HOME_SECURITY}/Motion_sensor_status")
        hub.retain(broker.login("zwave"), [motion])
        login = "--port", broker.port, "--username", "kinwatch", "--password-file", password
        assert "with 2 devices" in kinwatch("init", *login).text
