"""What the broker keeps for the real daemon, under the shipped config: presses, and a restart's samples."""

import json
import re
import shutil
import signal
import zlib

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from kinwatch.config.file import load_config
from kinwatch.service.mqtt import sessions
from kinwatch.storage.database import FILE_NAME, Transaction, reading
from kinwatch.storage.store import Store
from kinwatch_training.simulator.body import Body
from support.buttons import PENDANT, PRESS, button_home, button_topic, press, send_command, wait_for_samples
from support.commands import call
from support.daemon import failing_once, patched
from support.guarded_broker import GuardedBroker, password_of
from support.in_process_home import PIRS
from support.link import Link
from support.mosquitto import Mosquitto, wait_until
from support.motion import START_S, payloads, recorded

HOME = button_home() + PIRS + PENDANT
RELEASED_ID = f"kinwatch-test-{zlib.crc32(b'ann'):08x}"
QUICK_KEEPALIVE = patched("system.mqtt.connection", _KEEPALIVE_S=2)
NEVER_JUDGES = "from kinwatch.service.incoming.samples import SampleQueue as q; q.take = lambda *_: []"


@pytest.fixture
def broker(tmp_path):
    with GuardedBroker(tmp_path / "guarded") as broker:
        yield broker


@pytest.fixture
def carer(broker):
    """With the login that may also send samples."""
    return broker.login("kinwatch", "kinwatch/#")


@pytest.fixture
def zigbee(broker):
    return broker.login("zigbee2mqtt", "zigbee2mqtt/#")


def a_fall(walking_s=12, lying_s=40):
    """Two messages a second, as from the bridge."""
    body = Body()
    return list(payloads(recorded(body.walk(walking_s), body.fall(), body.rest("on the floor", lying_s)), 25))


def send(client, messages):
    for message in messages:
        client.publish("wearables/ann", message)


def press_at_qos_0(zigbee, number=0):
    since = len(zigbee.heard)
    zigbee.publish(button_topic(number), PRESS, qos=0)
    zigbee.wait_for(button_topic(number), since=since)


def read_all(broker, carer):
    """A message that cannot be read is counted, behind those before it."""
    since, zigbee = len(carer.heard), broker.login("zigbee2mqtt", "nothing")
    carer.publish("wearables/ann", "not samples")

    def is_counted():
        zigbee.publish("zigbee2mqtt/hall", {"battery": 90})  # the count is shown with the next news
        return any(each.json["dropped_messages"] for each in carer.on("kinwatch/ann/state", since))

    wait_until(is_counted, "the daemon to read the samples")


def falls(carer):
    return {each["id"] for each in carer.alarms(kind="fall")}


def connect_as(broker, user, client_id, *, is_clean):
    client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=is_clean)
    client.username_pw_set(user, password_of(user))
    answers = []
    client.on_connect = lambda _, __, flags, *___: (
        client.subscribe("zigbee2mqtt/#", 1) and answers.append(flags)
    )
    client.on_subscribe = lambda *_: client.disconnect()
    client.connect("127.0.0.1", broker.port)
    client.loop_forever()
    return answers[0].session_present


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_fall_late_in_a_restart_of_five_minutes_is_raised(make_daemon, broker, carer, how):
    daemon = make_daemon(HOME + broker.table()).start()
    daemon.stop(how)
    send(carer, a_fall(walking_s=260))
    daemon.start()
    carer.wait_for_alarm(kind="fall", state="raised")
    assert (len(falls(carer)), carer.alarms(kind="monitor_fault")) == (1, [])


def test_a_fall_that_was_received_and_not_yet_judged_outlives_a_kill(make_daemon, listener):
    daemon = make_daemon(HOME).start(prelude=NEVER_JUDGES)
    send(listener, a_fall())
    wait_for_samples(listener, "wearables/ann", "zigbee2mqtt/hall", 1)
    daemon.kill()
    assert not falls(listener)
    daemon.start()
    listener.wait_for_alarm(kind="fall", state="raised")


def test_a_kill_between_an_impact_and_its_judgement_loses_nothing(make_daemon, broker, carer):
    messages = a_fall()
    impact = max(
        range(len(messages)), key=lambda at: max(sum(g * g for g in row) for row in messages[at]["accel"])
    )
    daemon = make_daemon(HOME + broker.table()).start()
    send(carer, messages[: impact + 2])
    carer.wait_for("kinwatch/ann/state", lambda heard: heard.json["activity"])
    daemon.kill()
    send(carer, messages[impact + 2 :])
    daemon.start()
    carer.wait_for_alarm(kind="fall", state="raised")
    assert len(falls(carer)) == 1


def test_a_fall_that_the_broker_sends_again_is_not_raised_again(make_daemon, mosquitto, listener):
    daemon = make_daemon(HOME).start()
    send(listener, a_fall())
    send_command(listener, "resolve", listener.wait_for_alarm(kind="fall", state="raised"))
    listener.wait_for_alarm(kind="fall", state="resolved")
    daemon.kill()
    daemon.start()
    wait_for_samples(listener, "wearables/ann", "zigbee2mqtt/hall", 1)
    daemon.stop()  # which judges what waits
    with reading(daemon.state_dir / FILE_NAME) as store:
        states = [each.state for each in store.changes() if each.kind == "fall"]
    assert states == ["suspected", "raised", "resolved"]


def test_samples_that_a_broker_recalls_after_a_power_cut_are_not_judged_again(make_daemon, broker, carer):
    body, saved = Body(), broker.folder / "mosquitto.db"
    quiet = list(payloads(recorded(body.rest("on the floor", 10), start_s=START_S + 900)))
    daemon = make_daemon(HOME + broker.table()).start()
    daemon.stop()
    daemon.start(prelude=NEVER_JUDGES)
    send(carer, a_fall())
    broker.restart()
    its_last_save = saved.read_bytes()
    daemon.kill()
    daemon.start(prelude=patched("service.incoming.receipts", _REMEMBER_S=-1))
    carer.wait_for_alarm(kind="fall", state="raised")
    send(carer, quiet)
    read_all(broker, carer)
    daemon.stop()
    broker.stop()
    saved.write_bytes(its_last_save)
    broker.restart()
    daemon.start()
    read_all(broker, carer)
    daemon.stop()
    with reading(daemon.state_dir / FILE_NAME) as store:
        assert [each.state for each in store.changes() if each.kind == "fall"] == ["suspected", "raised"]


def test_samples_that_overflow_their_queue_are_reported_and_cost_no_press(make_daemon, tmp_path):
    with Mosquitto(tmp_path / "small", "allow_anonymous true\nmax_queued_messages 40") as broker:
        listener, messages = broker.listen(), a_fall(walking_s=100)
        daemon = make_daemon(f'{HOME}[mqtt]\nport = {broker.port}\ngateway = "test"\n').start()
        daemon.stop()
        send(listener, messages[:-4])
        listener.publish(button_topic(0), PRESS)
        daemon.start()
        send(listener, messages[-4:])
        listener.wait_for_alarm(kind="sos")
        assert "never reached it" in listener.wait_for_alarm(kind="monitor_fault")["reason"]


def test_samples_whose_session_the_broker_has_dropped_are_reported(make_daemon, mosquitto, listener):
    daemon, messages = make_daemon(HOME).start(), a_fall()
    send(listener, messages[:10])
    wait_for_samples(listener, "wearables/ann", "zigbee2mqtt/hall", 1)
    daemon.stop()
    mosquitto.restart()
    daemon.start()
    send(listener, messages[-4:])
    assert "never reached it" in listener.wait_for_alarm(kind="monitor_fault")["reason"]


def test_a_broker_that_sends_few_messages_ahead_is_not_kept_waiting(make_daemon, tmp_path):
    few_ahead = patched("system.mqtt.connection", _MAX_UNACKNOWLEDGED=12)
    with Mosquitto(tmp_path / "narrow") as broker:
        listener = broker.listen()
        make_daemon(f"{HOME}[mqtt]\nport = {broker.port}\n").start(prelude=few_ahead)
        send(listener, a_fall())  # twelve in each ten seconds would take a minute and a half
        listener.wait_for_alarm(kind="fall", state="raised")


def test_a_press_at_qos_0_on_a_half_open_link_arrives(make_daemon, broker, carer, zigbee):
    with Link(broker.port) as link:
        table = broker.table().replace(str(broker.port), str(link.port))
        make_daemon(button_home() + table).start(prelude=QUICK_KEEPALIVE)
        link.go_half_open()
        press_at_qos_0(zigbee)
        wait_until(lambda: json.dumps(PRESS).encode() in link.swallowed, "the link to lose the press")
        carer.wait_for_alarm(kind="sos", state="raised")


@pytest.mark.parametrize("loses_store", [False, True])
def test_the_released_id_wipes_nothing_and_a_lost_store_loses_no_press(
    make_daemon, broker, carer, zigbee, loses_store
):
    daemon = make_daemon(button_home() + broker.table()).start()
    daemon.stop()
    press_at_qos_0(zigbee)
    connect_as(broker, "kettle", RELEASED_ID, is_clean=True)
    if loses_store:
        shutil.rmtree(daemon.state_dir)
    daemon.start()
    carer.wait_for_alarm(kind="sos", state="raised")
    (tag,) = set(re.findall(r"as kinwatch-test-([0-9a-f]{32})", broker.log))
    assert tag not in daemon.log + call(daemon, "status", "--json").output + str(carer.heard)


def test_the_id_follows_from_the_password_and_outlasts_a_new_one(make_daemon):
    one, other = (
        load_config(make_daemon(f'{button_home()}[mqtt]\nusername = "k"\npassword = "{each}"\n', each).config)
        for each in ("first", "second")
    )
    tag = sessions.Tags.of(one, {}).secret
    assert sessions.Tags.of(other, {}).secret != tag
    assert sessions.Tags.of(other, {sessions.TAG: tag.encode()}) == (tag, None)


def test_presses_under_the_released_id_outlive_the_upgrade(make_daemon, broker, carer, zigbee):
    daemon, client_id = make_daemon(button_home() + broker.table()), "kinwatch-test-0123abcd"
    daemon.state_dir.mkdir()
    store = Store(daemon.state_dir / FILE_NAME)
    store.start()
    store.commit(Transaction(entries={("service", "session"): b"0123abcd"}))
    store.close()
    connect_as(broker, "kinwatch", client_id, is_clean=False)
    for number in range(3):
        press_at_qos_0(zigbee, number)
    daemon.start()
    wait_until(lambda: len({each["sensor"] for each in carer.alarms(kind="sos")}) == 3, "the presses")
    wait_until(lambda: re.search(f"as {client_id} .p2, c1", broker.log), "the old session to be ended")
    assert not connect_as(broker, "kinwatch", client_id, is_clean=False)


@pytest.mark.parametrize(
    "place",
    [
        "service.mqtt.links:Links._hear_kept",
        "system.mqtt.connection:Connection._on_subscribe",
        "system.mqtt.connection:Connection._read",
    ],
)
def test_a_bug_on_the_networks_thread_is_reported_and_costs_no_press(make_daemon, listener, place):
    daemon = make_daemon(button_home()).start()
    daemon.stop()
    daemon.start(prelude=failing_once(place))
    press(listener)
    assert "connection to the broker" in listener.wait_for_alarm(kind="monitor_fault")["reason"]
    assert "in planted_bug" in daemon.log
