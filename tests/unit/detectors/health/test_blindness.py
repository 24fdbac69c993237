"""What cannot be read, does not get through, or is lost while the resident is away, is reported."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.config import Sensor
from kinwatch.domain.readings import BrokerLink, ModeCommand
from kinwatch.inputs.unread import refused
from kinwatch.text.language import ENGLISH
from support.hubs import PRODUCTS, EspHome, HomeAssistant, HubHome, Json, Zigbee2Mqtt, sensor_table

every_product = pytest.mark.parametrize("product", PRODUCTS, ids=lambda product: product.format)


def silent(home, state="raised"):
    return [(alarm.sensor, alarm.severity) for alarm in home.alarms("sensor_silent", state)]


def talk(home, name, payload, minutes):
    for _ in range(minutes // 10):
        home.send([(home.product.topic(name), payload)])
        home.wait(10)


def connect(home):
    home.step(BrokerLink("ann", False), BrokerLink("ann", True))


def away(product, names, **keys):
    home = HubHome(product, names, **keys)
    home.step(ModeCommand("ann", "away"))
    return home


@every_product
@pytest.mark.parametrize("name", ["radar", "door"])
@pytest.mark.parametrize("payload", ['{"dp_9": 2, "linkquality": 80}', '{"dp_9": ', b"\xffdp_9"])
def test_a_sensor_that_talks_unread_for_an_hour_is_named_and_quoted(product, name, payload):
    home = HubHome(product, ("hall", name))
    talk(home, name, payload, 60)
    assert not silent(home)
    home.restart()
    talk(home, name, payload, 120)
    assert silent(home) == [(name, "maintenance")]
    assert "dp_9" in ENGLISH.say(home.alarms("sensor_silent")[0].reason)
    assert not home.context.sensors_heard.get(name)
    home.state(name, False)
    home.wait(1)
    assert silent(home, "resolved") == silent(home)


@every_product
def test_a_sensor_that_was_understood_is_named_once_it_no_longer_is(product):
    home = HubHome(product, ("hall", "door"))
    for _ in range(3):
        home.state("door", False)
        talk(home, "door", '{"dp_9": ', 50)
    assert not silent(home)
    talk(home, "door", '{"dp_9": ', 30)
    assert silent(home) == [("door", "maintenance")]


@pytest.mark.parametrize("product", [Zigbee2Mqtt(), Json()], ids=lambda product: product.format)
@pytest.mark.parametrize(
    ("name", "payload", "count"),
    [
        ("red", {"battery": 90, "voltage": 2900, "tamper": False, "update": {"state": "idle"}}, 0),
        ("red", {"linkquality": 80}, 0),
        ("red", {"battery": 90, "dp_1": 1}, 1),
        ("radar", {"battery": 90}, 0),
        ("radar", {"linkquality": 80}, 1),
        ("door", {"battery": 90}, 1),
        ("kettle", {"state": "ON", "power": 15}, 0),
    ],
)
def test_a_message_with_no_state_is_a_fault_only_where_one_is_due(product, name, payload, count):
    home = HubHome(product, ("hall", name))
    talk(home, name, payload, 180)
    assert silent(home) == [(name, "maintenance")] * count


def test_an_only_sensor_that_is_unread_is_quoted_beside_the_urgent_alarm():
    home = HubHome(Zigbee2Mqtt(), ("hall",))
    talk(home, "hall", {"dp_9": 1}, 80)
    assert silent(home) == [("hall", "maintenance"), (None, "urgent")]


@given(st.binary() | st.text().map(lambda text: 50 * text.encode()))
def test_a_quote_is_one_short_line_of_plain_text(payload):
    quote = refused(Sensor(name="x", kind="motion", topic="x"), payload, is_shared=False).quote
    assert quote.isprintable()
    assert len(quote) <= 161


@every_product
def test_a_broker_that_passes_nothing_on_is_reported_until_it_does(product):
    home = HubHome(product, ("hall", "door"))
    connect(home)
    home.wait(55)
    assert not silent(home)
    home.wait(40)
    home.restart()
    connect(home)
    home.wait(40)
    assert (silent(home), silent(home, "resolved")) == ([(None, "urgent")], [])
    assert "access list" in ENGLISH.say(home.alarms("sensor_silent")[0].reason)
    home.state("door", False)
    home.live(1)
    assert not home.engine.status("ann").alarms


@pytest.mark.parametrize("passed_on", [True, False])
def test_each_subscription_must_bring_a_hubs_retained_status(passed_on):
    home = HubHome(Zigbee2Mqtt(), ("red", "door"), sensors=[sensor_table(HomeAssistant(), "hall")])
    for is_sent in (True, passed_on):
        connect(home)
        home.send(home.product.hub("red", True) * is_sent + [("homeassistant/status", "online")], True)
        home.wait(120)
    assert ["access list" in ENGLISH.say(alarm.reason) for alarm in home.alarms("sensor_silent")] == [
        True
    ] * (not passed_on)


@every_product
@pytest.mark.parametrize("name", ["red", "radar"])
@pytest.mark.parametrize("loss", ["broker", "hub", "online"])
def test_losing_a_button_or_fall_sensor_is_reported_while_away(product, name, loss):
    home = away(product, ("hall", name))
    if loss == "broker":
        home.step(BrokerLink("ann", False))
    else:
        home.send(getattr(product, loss)(name, False))
    home.wait(30)
    assert len(silent(home)) == 1
    assert "look in on" not in ENGLISH.say(home.alarms("sensor_silent")[0].reason)


def test_a_fall_sensor_whose_check_ins_stop_while_away_is_reported():
    home = away(Zigbee2Mqtt(), ("hall", "radar"))
    for _ in range(30):
        home.state("radar", False)
        home.wait(60)
    assert not silent(home)
    home.wait(5 * 60)
    assert silent(home) == [("radar", "maintenance")]


def test_a_plug_that_is_pulled_for_the_holiday_waits_until_it_is_over():
    home = away(EspHome(), ("hall", "kettle"))
    home.send(home.product.hub("kettle", False))
    home.wait(24 * 60)
    assert not silent(home)
    home.step(ModeCommand("ann", "home"))
    home.wait(1)
    assert silent(home) == [("kettle", "maintenance")]
