"""A message is not an event, in any product's format."""

import pytest

from kinwatch.detectors.health.detector import SensorHealth
from kinwatch.domain.readings import BrokerLink
from kinwatch.text.language import ENGLISH
from support.hubs import PRODUCTS, START_S, HomeAssistant, HubHome, Json, Zigbee2Mqtt, ZWave

STATES = ("door", "fridge", "hall", "lounge", "bed", "kettle")
HALL = "zigbee2mqtt/flat/hall"


@pytest.fixture(params=PRODUCTS, ids=lambda product: product.format)
def home(request):
    home = HubHome(request.param)
    yield home
    assert not home.dropped


def rest(home):
    for name in STATES:
        home.state(name, False, retained=True)
    home.wait(2)


@pytest.mark.parametrize("name", STATES)
def test_each_change_is_one_event(home, name):
    rest(home)
    for on in (True, True, False, False):
        home.state(name, on)
        home.wait(4)
    assert home.news() == home.news(name) == [True, False]


def test_a_doors_old_state_with_a_new_battery_level_is_no_activity(home):
    home.state("door", True, battery=71)
    home.wait(13 * 60)
    home.state("door", True, battery=70)
    assert home.news() == [True]
    assert home.last_activity_s == START_S


def test_clear_and_occupied_at_one_time_are_one_motion_in_their_order(home):
    home.state("hall", True)
    home.wait(10)
    home.events.clear()
    home.state("hall", False)
    home.state("hall", True)
    assert [(event.active, event.is_activity) for event in home.events] == [(False, False), (True, True)]


def test_a_press_with_a_flat_battery_is_raised_says_so_and_can_be_marked_false(home):
    home.press("red", battery=0)
    (alarm,) = home.alarms("sos")
    assert alarm.sensor == "red"
    assert "red" in ENGLISH.say(alarm.reason)
    assert "battery" in ENGLISH.say(alarm.reason)
    home.send([("kinwatch/ann/command", {"action": "cancel", "id": alarm.id})])
    assert [each.id for each in home.alarms("sos", "cancelled")] == [alarm.id]


@pytest.mark.parametrize("name", ["red", "green"])
def test_one_press_is_one_event_and_the_next_is_another(home, name):
    home.press(name)
    assert home.news() == [True]
    home.wait(3 / 60)
    home.press(name, battery=89)
    assert home.news() == [True, True]


def test_a_retained_press_is_none_and_does_not_swallow_a_live_one(home):
    home.send(home.product.press("red", START_S - 500)[:2], retained=True)
    assert not home.events
    home.press("red")
    assert len(home.alarms("sos")) == 1


def test_a_press_is_heard_while_the_hub_is_restarting(home):
    home.wait(5)
    for on in (False, True):
        home.send(home.product.online("red", on) + home.product.hub("red", on))
    home.press("red")
    assert len(home.alarms("sos")) == 1


def test_a_press_outlives_an_error_in_the_health_check(monkeypatch):
    def fail(*_):
        raise ZeroDivisionError

    monkeypatch.setattr(SensorHealth, "sensor_reported", fail)
    home = HubHome(Zigbee2Mqtt(), on_error=lambda *_: None)
    home.press("red")
    assert len(home.alarms("sos")) == len(home.alarms("monitor_fault")) == 1


def test_a_fall_that_is_reported_again_is_one_alarm(home):
    for on in (False, True, True, True, False):
        home.state("radar", on)
        home.wait(5)
    assert len(home.alarms("fall")) == 1


def test_a_fall_that_began_while_kinwatch_was_down_and_still_holds_is_raised(home):
    home.state("radar", False)
    home.restart()
    home.state("radar", True, retained=True)
    assert len(home.alarms("fall")) == 1


def test_retained_states_are_found_but_are_not_news(home):
    for name in STATES:
        home.state(name, True, retained=True)
    assert [(event.active, event.is_news, event.is_activity) for event in home.events] == [
        (True, False, False)
    ] * 6
    assert home.context.whereabouts.occupied_beds == {"bed"}
    assert home.last_activity_s is None


@pytest.mark.parametrize("name", ["bed", "lounge", "kettle"])
def test_a_state_that_is_held_from_the_start_is_no_movement(home, name):
    for _ in range(20):
        home.state(name, True)
        home.wait(1)
    assert [(event.active, event.is_news) for event in home.events] == [(True, False)]


@pytest.mark.parametrize("outage", ["hub", "online"])
@pytest.mark.parametrize("name", STATES)
def test_a_stale_state_after_an_outage_is_no_activity_but_the_next_change_is(home, outage, name):
    rest(home)
    say = getattr(home.product, outage)
    home.send(say(name, False))
    home.wait(2)
    home.send(say(name, True))
    home.state(name, True)
    assert not home.news()
    home.state(name, False)
    assert home.news() == [False]


@pytest.mark.parametrize("name", STATES)
def test_a_device_that_keeps_restarting_as_off_and_then_on_is_no_activity(home, name):
    home.state(name, True, retained=True)
    for _ in range(3):
        home.wait(15)
        home.send(home.product.hub(name, False) + home.product.hub(name, True))
        home.state(name, False)
        home.wait(0.1)
        home.state(name, True)
    assert not home.news()
    home.state(name, False)
    assert home.news() == [False]


def test_a_hubs_retained_greeting_costs_no_event(home):
    rest(home)
    home.send(home.product.hub("hall", True), retained=True)
    home.state("hall", True)
    assert home.news() == [True]


def test_a_restart_of_kinwatch_neither_makes_an_event_nor_loses_one(home):
    rest(home)
    home.state("hall", True)
    home.state("door", True)
    home.wait(10)
    home.restart()
    home.events.clear()
    home.state("hall", True)
    home.state("door", True)
    home.state("bed", True)
    assert [(event.sensor.name, event.is_activity) for event in home.events] == [("bed", True)]


def test_a_motion_state_that_is_stuck_on_cannot_hide_a_collapse(home):
    for _ in range(180):
        home.state("hall", True)
        home.wait(1)
    assert home.last_activity_s - START_S <= 30 * 60


def test_an_appliance_that_cycles_by_itself_is_one_use(home):
    rest(home)
    for _ in range(30):
        for on in (True, False):
            home.state("kettle", on)
            home.wait(3)
    assert sum(event.is_activity for event in home.events) == 1


@pytest.mark.parametrize("product", [Zigbee2Mqtt(), ZWave(), Json()], ids=lambda product: product.format)
def test_motion_that_goes_on_is_not_lost(product):
    home = HubHome(product)
    for _ in range(10):
        home.state("hall", True)
        home.wait(1)
    assert home.news() == [True] * 10


@pytest.mark.parametrize(
    "later", [{"battery": 89}, {"illuminance": 12}, {"last_seen": "2026-01-12T14:00:00.000Z"}], ids=str
)
def test_motion_that_rides_along_with_another_reading_is_not_more_motion(later):
    home = HubHome(Zigbee2Mqtt())
    first = {"occupancy": True, "battery": 90, "illuminance": 10}
    home.send([(HALL, first | {"last_seen": later.get("last_seen")})])
    home.wait(1)
    home.send([(HALL, first | later)])
    assert home.news() == [True]


def test_zigbee2mqtt_repeating_itself_for_home_assistant_is_no_activity():
    home = HubHome(Zigbee2Mqtt())
    home.state("hall", True)
    home.send([("homeassistant/status", "online")])
    home.wait(0.5)
    home.state("hall", True)
    assert home.news() == [True]


def test_a_door_that_was_shut_while_the_broker_was_down_is_not_shut_again_by_a_battery_report():
    home = HubHome(Zigbee2Mqtt())
    home.state("door", True)
    home.step(BrokerLink("ann", False), BrokerLink("ann", True))
    home.wait(50)
    home.state("door", False, battery=89)
    assert home.news() == [True]


def test_an_event_entity_is_pressed_only_when_its_time_moves_on():
    topic = "ha/event/pendant_action/state"
    home = HubHome(
        HomeAssistant(), (), sensors=[{"name": "p", "kind": "sos", "format": "homeassistant", "topic": topic}]
    )
    home.send([(topic, "2026-01-10T09:00:00.000+00:00")], retained=True)
    for state in (
        "unavailable",
        "2026-01-10T09:00:00.000+00:00",
        "unavailable",
        "2026-01-09T09:00:00.000+00:00",
    ):
        home.wait(1)
        home.send([(topic, state)])
    assert not home.events
    home.send([(topic, "2026-01-12T14:04:00.000+00:00")] * 2)
    assert home.news() == [True]


def test_a_sensor_that_only_triggers_counts_each_time():
    pir = {"name": "pir", "kind": "motion", "format": "json", "topic": "rf/pir", "trigger_only": True}
    home = HubHome(Json(), (), sensors=[pir])
    for _ in range(30):
        home.send([("rf/pir", "ON")] * 3)
        home.wait(40)
    assert home.news() == [True] * 30
    assert not home.alarms("sensor_silent")


def test_an_action_sensor_is_pressed_whenever_its_action_changes():
    topic = "ha/sensor/pendant_action/state"
    pendant = {"name": "p", "kind": "sos", "format": "homeassistant", "topic": topic}
    home = HubHome(HomeAssistant(), (), sensors=[pendant])
    presses = []
    for state in ("single", "single", "double", "", "double", "unavailable", "double"):
        home.send([(topic, state)])
        presses.append(len(home.news()))
        home.wait(1)
    assert presses == [1, 1, 2, 2, 3, 3, 3]


def test_a_radar_that_keeps_losing_and_finding_someone_still_is_no_activity(home):
    rest(home)
    for on in (True, False) * 10:
        home.state("lounge", on)
        home.wait(4)
    assert home.last_activity_s - START_S <= 12 * 60
    home.state("hall", True)
    home.state("lounge", True)
    assert home.events[-1].is_activity


@pytest.mark.parametrize("kind", ["motion", "presence"])
def test_a_radars_movement_is_activity_while_its_presence_is_held(kind):
    home = HubHome(Zigbee2Mqtt(), (), sensors=[{"name": "radar", "kind": kind, "topic": HALL}])
    home.send([(HALL, {"presence": True, "motion_state": "static"})], retained=True)
    moved = []
    for light, state in enumerate(("static", "large", "large", "small", "static", "static", "small")):
        home.wait(40)
        home.send([(HALL, {"presence": True, "motion_state": state, "illuminance": light})])
        moved.append(home.last_activity_s == home.now.wall_s)
    assert moved == [False, True, False, True, False, False, True]


def test_a_hub_that_keeps_saying_it_is_online_costs_no_event(home):
    rest(home)
    for on in (True, False) * 15:
        home.send(home.product.hub("door", True))
        home.state("door", on)
        home.wait(1)
    assert len(home.news()) == 30
