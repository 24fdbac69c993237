"""`kinwatch check`: each fault, with its remedy."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from kinwatch.config import Wearable
from kinwatch.config.file import load_config
from kinwatch.domain.readings import Motion
from kinwatch.inputs.wearable import even_samples
from kinwatch.setup.check import broker as check_broker
from kinwatch.setup.check.machine import check_clock
from kinwatch.setup.check.wearable import check_wearable
from kinwatch.storage.model_library import STARTER_DIR
from kinwatch_training.simulator.body import Body
from support import announcements as hub
from support.certificates import Authority
from support.daemon import KINWATCH
from support.guarded_broker import GuardedBroker, password_of
from support.hubs import KINDS, PRODUCTS, START_S, sensor_table
from support.mosquitto import Mosquitto, free_port
from support.motion import payloads, recorded

NOTIFY = '[[notify]]\nurl = "json://127.0.0.1:9/tom"\n'
EXAMPLE = '[[notify]]\nurl = "ntfys://ntfy.example.org/topic"\n'
HEARTBEAT = '[heartbeat]\nurl = "http://127.0.0.1:9/ping"\n'
ANN = '[[residents]]\nid = "ann"\n'
PENDANT = ANN + 'wearables = [{ name = "pendant", topic = "wearables/ann", position = "waist" }]\n'
BUTTON = ANN + 'sensors = [{ name = "red", kind = "sos", topic = "zigbee2mqtt/red" }]\n'
WALK_G = Body().walk(12)


class Report:
    def __init__(self, outcome):
        self.status, self.verdicts = outcome.status, json.loads(outcome.text)
        assert self.status == any(each["level"] == "fault" for each in self.verdicts)

    def on(self, subject):
        return "\n".join(f"{v['level']}: {v['text']}" for v in self.verdicts if v["subject"] == subject)

    def expect(self, subject, words):
        assert re.search(words, self.on(subject)), self.verdicts


@pytest.fixture
def check(kinwatch, config):
    """With no port it is offline."""

    def run(text, port=None, mqtt=""):
        config.write_text(text + (f"\n[mqtt]\nport = {port}\n{mqtt}" if port else ""))
        config.chmod(0o600)
        return Report(kinwatch("check", "--json", *([] if port else ["--offline"])))

    return run


def with_sensors(tables):
    rows = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in each.items()) for each in tables)
    return NOTIFY + ANN + "".join(f"[[residents.sensors]]\n{row}" for row in rows)


def sent(accel_g, **changes):
    """A change is a value, or a function of the old one."""
    messages = list(payloads(recorded(accel_g)))
    for key, new in changes.items():
        messages = [each | {key: new(each[key]) if callable(new) else new} for each in messages]
    return messages


def test_a_sound_home_passes_and_is_left_as_it_was(kinwatch, config, mosquitto, listener, live):
    live += [("wearables/ann", each) for each in sent(WALK_G, battery=80)]
    config.write_text(f"{PENDANT}{NOTIFY}{HEARTBEAT}[mqtt]\nport = {mosquitto.port}\ngateway = 'pi'")
    outcome = kinwatch("check", "--listen", 3600)  # it ends once it has heard enough
    assert outcome.status == 0, outcome.text
    assert re.search(r"ok +pendant: 50 Hz, in g with gravity, no clipping.*battery 80%", outcome.text)
    assert re.search(r"\n0 faults, \d warnings?\.\n$", outcome.text)
    assert {each.topic for each in listener.heard} == {"kinwatch/gateway/pi/check"}
    assert {each.name for each in config.parent.iterdir()} == {"kinwatch.toml", "mosquitto"}
    later = mosquitto.listen()
    later.publish("kinwatch/last", "")
    later.wait_for("kinwatch/last")
    assert len(later.heard) == 1


def test_each_fault_of_a_wearable_has_its_remedy(check, mosquitto, live):
    shaken_g = WALK_G.copy()
    shaken_g[100:200, 0] = 4 * np.sin(np.arange(100) / 3)
    cases = {
        "ms2": (sent(9.81 * WALK_G), "fault: .*in m/s².*divide it by 9.80665"),
        "mg": (sent(1000 * WALK_G), "fault: 12 of 12 messages.*send g, not milli-g"),
        "linear": (sent(WALK_G - WALK_G.mean(axis=0)), "fault: .*gravity removed; use the raw"),
        "clipped": (sent(shaken_g.clip(-1.5, 1.5)), "fault: it clips at 1.5 g.*range to 8 g"),
        "narrow": (sent(shaken_g.clip(-2, 2)), "warning: it clips at 2 g"),
        "scaled": (sent(1.3 * Body().rest("standing", 12)), "warning: at rest it reads 1.30 g.*calibrate"),
        "frozen": (sent(np.tile([0, 0, 1], (600, 1))), "warning: every sample is the same"),
        "slow": (sent(WALK_G, accel=lambda rows: rows[::4], rate_hz=13), "warning: it sends 13 Hz.*50 Hz"),
        "too slow": (sent(WALK_G, rate_hz=10), "fault: .*its rate is 10 Hz; send from 12.5"),
        "wrong rate": (sent(WALK_G, rate_hz=100), "fault: it says 100 Hz, but.* 50 samples a second"),
        "uptime ms": (sent(WALK_G, time=lambda s: 1000 * (s % 100)), "fault: .*seconds, not milliseconds"),
        "no clock": (sent(WALK_G, time=0), "fault: its `time` stands still"),
        "lossy": (sent(WALK_G)[:4] + sent(WALK_G)[8:], "warning: 36% of its samples are missing"),
        "brief": (sent(WALK_G)[:2], "warning: only 2.0 s of samples"),
        "flat": (sent(WALK_G, battery=9), "warning: its battery is down to 9%; charge it"),
        "csv": (["0.1,0.2,0.98"], "fault: .*not a wearable's JSON"),
        "off": ([], "fault: nothing came on w/off; turn it on"),
        "bridged": ([], "fault: .*start `kinwatch bridge`"),
        "repeating": ([each for each in sent(WALK_G) for _ in "12"], "^ok: 50 Hz"),
        "rebooted": (sent(WALK_G)[:6] + sent(WALK_G, time=lambda s: s % 100)[6:], "^ok: 50 Hz"),
    }
    live += [(f"w/{name}", each) for name, (messages, _) in cases.items() for each in messages]
    wearables = "".join(f'[[residents.wearables]]\nname = "{name}"\ntopic = "w/{name}"\n' for name in cases)
    bridge = '[[bridge.devices]]\ndriver = "polar"\nble = "AA:BB:CC:DD:EE:FF"\ntopic = "w/bridged"\n'
    report = check(NOTIFY + ANN + wearables + bridge, mosquitto.port)
    for name, (_, words) in cases.items():
        report.expect(name, words)


@pytest.mark.parametrize("batch", [10, 25, 75])
@pytest.mark.parametrize(
    "stamp", [lambda s: 1000 * (s % 100), lambda s: s // 1, lambda s: 0.0], ids=["ms", "whole", "constant"]
)
def test_useless_stamps_are_no_fault_while_the_samples_can_be_counted(stamp, batch):
    def levels(rate_hz):
        messages = list(payloads(recorded(WALK_G), batch))
        runs = (even_samples(stamp(each["time"]), rate_hz, np.array(each["accel"])) for each in messages)
        motions = [Motion("ann", "pendant", run) for run in runs]
        arrivals_s = np.arange(len(motions)) * batch / 50
        verdicts = check_wearable("pendant", Wearable(name="pendant", topic="w"), motions, arrivals_s)
        return [each.level for each in verdicts]

    assert levels(50) == ["warning"]
    assert levels(100) == ["fault"]


def test_a_bridge_on_a_machine_of_its_own_is_checked(check, kinwatch, config, mosquitto):
    bridge = '[[bridge.devices]]\ndriver = "lines"\nserial = "tty"\ntopic = "wearables/ann"\n'
    faulty = check(bridge, free_port())
    faulty.expect("bridge", "fault: there is no .*tty; plug it in")
    faulty.expect("broker", "fault: nothing listens")
    (config.parent / "tty").touch()  # beside the config, where the bridge looks
    sound = check(bridge, mosquitto.port)
    assert sound.status == 0
    sound.expect("config", "warning: .*nobody is watched from here")
    sound.expect("broker", "^ok")
    config.write_text("")
    assert kinwatch("check", "--offline").status == 2


def test_a_mistyped_topic_is_told_of_the_stream_that_it_missed(check, mosquitto, live):
    live += [("wearable/ann", each) for each in sent(WALK_G)]
    report = check(PENDANT + NOTIFY, mosquitto.port)
    report.expect("pendant", "fault: nothing came on wearables/ann, but a wearable sends on wearable/ann")


def test_a_retained_copy_of_old_samples_is_no_live_wearable(check, mosquitto, listener):
    listener.publish("wearables/ann", next(payloads(recorded(WALK_G), 600)), retain=True)
    check(PENDANT + NOTIFY, mosquitto.port).expect("pendant", "fault: .*no live samples")


@pytest.mark.parametrize("product", PRODUCTS, ids=lambda each: each.format)
def test_each_products_sensors_are_read(check, mosquitto, live, product):
    states = {"door": True, "fridge": False, "hall": True, "bed": True, "kettle": False}
    live += [each for name, on in states.items() for each in product.state(name, on, START_S)]
    live += [*product.press("red", START_S), *product.state("lounge", True, START_S, battery=5)]
    live += product.hub("radar", False)
    report = check(with_sensors(sensor_table(product, name) for name in KINDS), mosquitto.port)
    for name, state in zip(states, ("open", "closed", "on", "occupied", "off"), strict=True):
        report.expect(name, f"^ok: {state}, battery 90%$")
    report.expect("red", "^ok: pressed")
    report.expect("lounge", "warning: its battery is low; replace it")
    report.expect("green", "warning: nothing came on .*set it off")
    report.expect("hub", "fault: .*says offline; start that hub")


def test_zigbees_list_tells_a_quiet_sensor_from_a_missing_one(check, mosquitto, listener, live):
    cases = {
        "hall": "ok: paired, and quiet",
        "kitchn": "fault: Zigbee2MQTT has no device 'kitchn'; did you mean zigbee2mqtt/kitchen?",
        "zzz": "fault: .*pair it",
        "old": "fault: it is disabled in Zigbee2MQTT",
        "far": "fault: its hub reports it as offline; check its battery and range",
        "door": "fault: .*'contact'.*no motion reading.*check its `format`, `kind` and `field`",
    }
    paired = dict.fromkeys(("hall", "kitchen", "far"), hub.MOTION) | {"door": hub.CONTACT}
    hub.retain(listener, hub.zigbee_list(paired, hub.zigbee_device("old", hub.MOTION, disabled=True)))
    hub.retain(listener, [("zigbee2mqtt/far/availability", {"state": "offline"})])
    live.append(("zigbee2mqtt/door", {"contact": True, "battery": 71}))
    tables = ({"name": name, "kind": "motion", "topic": f"zigbee2mqtt/{name}"} for name in cases)
    report = check(with_sensors(tables), mosquitto.port)
    for name, words in cases.items():
        report.expect(name, words)


WARDS = PENDANT + 'ward = "East"\n' + PENDANT.replace("ann", "bob") + 'ward = "West"\n'


@pytest.mark.parametrize(
    ("text", "subject", "words"),
    [
        (PENDANT, "alarms", r"fault: no alarm could reach anyone; add a \[\[notify]]"),
        (PENDANT + NOTIFY, "alarms", "^ok: they go to notify-1"),
        (PENDANT + NOTIFY, "heartbeat", r"warning: .*power cut.*add \[heartbeat]"),
        (PENDANT + NOTIFY + HEARTBEAT, "heartbeat", "^ok: every 60 s"),
        (
            PENDANT + NOTIFY + 'severities = ["notice"]',
            "alarms",
            r"fault: fall \(emergency\) would reach nobody",
        ),
        (PENDANT + NOTIFY + 'kinds = ["fall"]', "alarms", r"fault: inactivity \(urgent\)"),
        (PENDANT + NOTIFY + 'kinds = ["fall", "inactivity"]', "alarms", "^warning: monitor_fault"),
        (BUTTON + NOTIFY + 'kinds = ["fall"]', "alarms", r"fault: sos \(emergency\)"),
        (WARDS + NOTIFY + 'wards = ["East"]', "alarms", "fault: fall .* nobody for bob; .*`wards`"),
        (PENDANT + EXAMPLE, "alarms", "fault: no alarm could reach anyone; .*a real URL"),
        (PENDANT + EXAMPLE + NOTIFY + 'kinds = ["fall"]', "alarms", r"fault: inactivity \(urgent\)"),
        (
            BUTTON
            + '[[bridge.devices]]\ndriver = "polar"\nble = "AA:BB:CC:DD:EE:FF"\ntopic = "wearables/ann"',
            "bridge",
            "warning: it sends on wearables/ann, where nobody is watched",
        ),
        (PENDANT + NOTIFY + "delay_min = 10", "alarms", "warning: nobody is told at once.*`delay_min`"),
        (PENDANT + NOTIFY.replace("json", "nosuch"), "alarms", r"fault: `notify\[0].url`"),
        (PENDANT + '[[notify]]\nurl = { file = "gone" }', "alarms", "fault: .*its file cannot be read"),
        (PENDANT + '[[notify]]\nurl = { credential = "tom" }', "alarms", "warning: .*test-alarm"),
        (BUTTON + '[mqtt]\nca_file = "gone"', "broker", "fault: `mqtt.ca_file`: its file cannot be read"),
        (BUTTON + NOTIFY, "config", "warning: nothing shows the activity of ann.*add a wearable"),
        (PENDANT + 'model = "gone.kinwatch"', "models", "fault: .*No such file.*`kinwatch train`"),
        (PENDANT + 'model = "kinwatch.toml"', "models", "fault: .*kinwatch.toml: .*; "),
        (PENDANT + f'model = "{STARTER_DIR}/wrist.kinwatch"', "models", "fault: .*trained for the wrist"),
        ('state_dir = "kinwatch.toml/state"\n' + PENDANT, "permissions", "fault: .*is not a folder"),
        (
            PENDANT
            + '[[bridge.devices]]\ndriver = "lines"\nserial = "/dev/ttyGONE"\ntopic = "wearables/ann"',
            "bridge",
            "fault: there is no /dev/ttyGONE; plug it in",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_each_fault_of_the_config_has_its_remedy(check, text, subject, words):
    check(text).expect(subject, words)


def test_a_config_that_cannot_be_read_ends_with_2(kinwatch, config):
    config.write_text(PENDANT + "pet = true")
    outcome = kinwatch("check", "--offline")
    assert (outcome.status, outcome.text.endswith("did you mean 'pets'?\n")) == (2, True)


def test_a_name_that_the_terminal_cannot_show_does_not_end_it(config):
    config.write_text(BUTTON + NOTIFY + 'name = "Zoë"', encoding="utf-8")
    command = [*KINWATCH, "check", "--offline", "--config", config]
    shown = subprocess.run(
        command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert rb"they go to Zo\xeb" in shown.stdout


def test_each_fault_of_a_login_has_its_remedy(check, tmp_path, monkeypatch):
    def login(user, password=None):
        return f'username = "{user}"\npassword = "{password or password_of(user)}"'

    check(BUTTON, free_port()).expect("broker", "fault: nothing listens.*start the broker.*No device was")
    with GuardedBroker(tmp_path / "broker") as broker:
        for mqtt, words in [
            (login("kinwatch"), "^ok: .*lets kinwatch read and publish"),
            ("", "fault: .*wants a login"),
            (login("kinwatch", "wrong"), "fault: .*refuses the login of 'kinwatch'; correct"),
            (login("carer"), "fault: it does not let 'carer' read and write kinwatch/#"),
            (
                "username = 'u'\npassword = { file = 'gone' }",
                "fault: `mqtt.password`: its file cannot be read",
            ),
            ("username = 'u'\npassword = { credential = 'c' }", "fault: .*set CREDENTIALS_DIRECTORY"),
            ("tls = true", r"fault: [\d.:]+ TLS failed.*`mqtt.port`"),
        ]:
            check(BUTTON, broker.port, mqtt).expect("broker", words)
    (tmp_path / "acl").write_text("topic write #\n")
    monkeypatch.setattr(check_broker, "_ECHO_S", 0.1)
    with Mosquitto(tmp_path / "deaf", f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker:
        check(BUTTON, broker.port).expect("broker", "fault: it does not let kinwatch read")


def test_a_login_that_cannot_read_the_sensors_is_a_fault(check, tmp_path):
    (tmp_path / "acl").write_text("topic write #\ntopic read kinwatch/#\ntopic read hall/#\n")
    tables = [
        {"name": "red", "kind": "sos", "topic": "zigbee2mqtt/red"},
        {"name": "hall", "kind": "motion", "format": "esphome", "topic": "hall/binary_sensor/pir/state"},
    ]
    with Mosquitto(tmp_path / "narrow", f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker:
        hubs = broker.listen()
        for status in ("zigbee2mqtt/bridge/state", "hall/status"):
            hubs.publish(status, "online", retain=True)
        report = check(with_sensors(tables), broker.port)
    report.expect("broker", "fault: nothing came on zigbee2mqtt/red, not even .*access list")


def test_a_sensor_with_no_readable_state_is_a_fault_but_an_idle_button_is_not(check, mosquitto, live):
    cases = {
        "radar": ("fall", {"dp_112": 1, "linkquality": 80}, 'fault: no fall state .*"dp_112": 1'),
        "hall": ("motion", {"linkquality": 80}, "fault: no motion state .*`field`"),
        "cord": ("sos", {"dp_1": 1, "battery": 90}, "fault: no sos state"),
        "red": ("sos", {"battery": 90, "voltage": 2900, "linkquality": 80}, "^ok: heard"),
        "television": ("power", {"state": "ON", "power": 15, "linkquality": 80}, "^ok"),
    }
    live += [(f"zigbee2mqtt/{name}", case[1]) for name, case in cases.items()]
    tables = ({"name": name, "kind": case[0], "topic": f"zigbee2mqtt/{name}"} for name, case in cases.items())
    report = check(with_sensors(tables), mosquitto.port)
    for name, case in cases.items():
        report.expect(name, case[2])


def test_each_fault_of_tls_has_its_remedy(check, tmp_path):
    Authority(tmp_path).issue("broker")
    settings = f"allow_anonymous true\ncertfile {tmp_path}/broker.crt\nkeyfile {tmp_path}/broker.key"
    with Mosquitto(tmp_path / "broker", settings) as broker:
        check(BUTTON, broker.port, 'ca_file = "ca.crt"').expect("broker", "^ok")
        check(BUTTON, broker.port, "tls = true").expect("broker", "fault: .*not trusted.*`mqtt.ca_file`")
        check(BUTTON, broker.port).expect("broker", "fault: .*whether it wants `tls`")


def test_the_clock(config, monkeypatch):
    def said(text, wall_s, is_synchronised):
        config.write_text(text + PENDANT)
        verdicts = check_clock(load_config(config), wall_s, is_synchronised)
        return "\n".join(f"{each.level}: {each.text}" for each in verdicts)

    berlin = 'timezone = "Europe/Berlin"\n'
    monkeypatch.setattr(time, "tzname", ("UTC", "UTC"))
    assert said(berlin, START_S, True) == "ok: it is 15:00 CET on 2026-01-12"
    assert re.match("warning: .*nothing keeps it right.*set-ntp", said(berlin, START_S, False))
    assert re.match("fault: .*1970.*set-ntp", said(berlin, 60, False))
    assert said("", START_S, True).endswith("set `timezone`")


def test_secrets_that_every_user_can_read_are_a_warning(kinwatch, config):
    for text, is_warned in ((PENDANT + NOTIFY, True), (PENDANT, False)):
        config.write_text(text)
        config.chmod(0o644)
        assert ("chmod o-r" in kinwatch("check", "--offline").text) == is_warned


def test_permissions_are_judged_as_the_daemons_user(kinwatch, request):
    """Root may do anything, so as root the files are given to nobody, in a folder that nobody can reach."""
    folder, me = Path(tempfile.mkdtemp()), os.geteuid()
    request.addfinalizer(lambda: shutil.rmtree(folder))
    config, state, secret = folder / "kinwatch.toml", folder / "state", folder / "tom.url"
    config.write_text(PENDANT + '[[notify]]\nurl = { file = "tom.url" }')
    secret.write_text("json://127.0.0.1:9/tom")
    state.mkdir()
    (state / "kinwatch.db").touch()
    for path in (folder, *folder.rglob("*")):
        os.chown(path, me or 65534, -1)

    def report():
        return Report(kinwatch("check", "--offline", "--json", "--config", config))

    report().expect("permissions", "^ok")
    secret.chmod(0)
    (state / "kinwatch.db").chmod(0o400)
    faulty = report()
    faulty.expect("permissions", "fault: .* cannot read .*tom.url; run: sudo chgrp")
    faulty.expect("permissions", "fault: .* cannot write kinwatch.db in .*; run: sudo chown")
    assert os.geteuid() == me
