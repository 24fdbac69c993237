"""The shipped Mosquitto config and access list."""

import pytest

from kinwatch.config.broker import Mqtt
from kinwatch.system.mqtt.client import make_client
from support.buttons import PRESS, button_home, button_topic, send_command
from support.guarded_broker import GuardedBroker
from support.mosquitto import wait_until

ALARM, STATE, STATUS = "kinwatch/ann/alarm", "kinwatch/ann/state", "kinwatch/gateway/test/status"
COMMAND, HUB_COMMAND, PROMPT = "kinwatch/ann/command", "kinwatch/ann/hub/command", "kinwatch/ann/prompt"
OWN = {ALARM, STATE, STATUS, PROMPT, COMMAND, HUB_COMMAND, "kinwatch/ann/hub", "kinwatch/ann/hub/call"}
WATCHING = "kinwatch/ann/hub/watching"
OWN |= {"kinwatch/gateway/test/pulse", WATCHING}
DISCOVERY, BIRTH = "homeassistant/sensor/kinwatch/ann-alarm/config", "homeassistant/status"
ZIGBEE, ZIGBEE_DISCOVERY = button_topic(0), "homeassistant/sensor/0x01/battery/config"
ZWAVE, ESPHOME_DISCOVERY = "zwave/5/status", "homeassistant/sensor/kettle/power/config"
ANNOUNCED = {ZIGBEE_DISCOVERY, ESPHOME_DISCOVERY}
KETTLE = {"kettle/events/rpc", "tele/kettle/SENSOR", "stat/kettle/RESULT"}
TOPICS = {*OWN, *KETTLE, DISCOVERY, BIRTH, ZIGBEE, ZWAVE, *ANNOUNCED, "wearables/ann", "wearables/bob"}
MAY_WRITE = {
    "kettle": {*KETTLE, ESPHOME_DISCOVERY},
    "ann": {"wearables/ann"},
    "zigbee2mqtt": {ZIGBEE, *ANNOUNCED},
    "zwave": {ZWAVE, *ANNOUNCED},
    "speaker": set(),
    "carer": {COMMAND},
    "homeassistant": {COMMAND, HUB_COMMAND, WATCHING, BIRTH, DISCOVERY, ZIGBEE, ZWAVE, *ANNOUNCED},
    "kinwatch": {*OWN, DISCOVERY, "wearables/ann", "wearables/bob"},
}
MAY_READ_OF_OWN = {"kettle": set(), "zigbee2mqtt": set(), "ann": {PROMPT}, "speaker": {PROMPT}, "carer": OWN}
MAY_READ_OF_OWN["zwave"] = set()


@pytest.fixture
def broker(tmp_path):
    with GuardedBroker(tmp_path / "mosquitto") as broker:
        yield broker


def test_each_login_writes_and_reads_only_what_it_needs(broker):
    clients = {user: broker.login(user) for user in MAY_WRITE}
    for user, client in clients.items():
        for topic in TOPICS:
            client.publish(topic, user)
    for user, client in clients.items():  # behind all that it may read
        client.publish(f"{user}/end", "")
        client.wait_for(f"{user}/end")
    heard = clients["kinwatch"].heard
    assert {
        user: {each.topic for each in heard if each.payload == user.encode()} for user in clients
    } == MAY_WRITE
    for user, topics in MAY_READ_OF_OWN.items():
        assert {each.topic for each in clients[user].heard} & OWN == topics, user


def test_a_sensor_cannot_end_an_alarm_and_a_press_outlives_the_broker(broker, make_daemon):
    carer, zigbee, kettle = map(broker.login, ("carer", "zigbee2mqtt", "kettle"))
    daemon = make_daemon(button_home() + broker.table()).start()
    daemon.stop()
    zigbee.publish(button_topic(0), PRESS, qos=0)
    zigbee.wait_for(button_topic(0))
    broker.restart()
    daemon.start()
    alarm = carer.wait_for_alarm(kind="sos", state="raised")

    for sensor in (zigbee, kettle):
        send_command(sensor, "cancel", alarm)
        sensor.publish(HUB_COMMAND, "acknowledge")
        sensor.publish(ALARM, {**alarm, "state": "resolved"})
    kettle.publish(button_topic(1), PRESS)
    send_command(carer, "acknowledge", alarm, by="Sam")
    carer.wait_for_alarm(state="acknowledged", by="Sam")
    assert {(each["id"], each["state"]) for each in carer.alarms()} == {
        (alarm["id"], "raised"),
        (alarm["id"], "acknowledged"),
    }
    daemon.stop()
    assert daemon.command("erase", "--yes").returncode == 0


def test_nobody_gets_in_without_a_login(broker):
    answers = []
    client = make_client(Mqtt())
    client.on_connect = lambda _, __, ___, reason, ____: answers.append(str(reason))
    client.connect("127.0.0.1", broker.port)
    wait_until(lambda: (client.loop(), answers)[1], "its answer")
    assert answers == ["Not authorized"]
