"""Gateways that watch each other: real ones for the whole way, and made-up time for the rest."""

import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.config.file import parse_config
from kinwatch.errors import PayloadError
from kinwatch.inputs.router import Message
from kinwatch.outputs.pulse import PulseOutput
from kinwatch.system import clock
from support.buttons import button_home


class Gateway:
    """One watch, with its connection to a made-up broker and its faults."""

    def __init__(self, site, name, config_text):
        self.site, self.name, self.faults, self.watch = site, name, {}, None
        self.is_running = self.is_connected = True
        site.gateways.append(self)
        self.load(config_text)
        self.connect()

    def load(self, config_text):
        self.config = parse_config(config_text, Path("kinwatch.toml"))
        self.watch = PulseOutput(self.config, self.name, self, self.watch)

    def connect(self):
        self.is_connected, kept = True, dict(self.site.retained)
        self.watch.connected(self)
        for topic, payload in kept.items():
            self.hear(Message(topic, payload, True))

    def hear(self, message):
        if (
            self.is_running
            and self.is_connected
            and (self.config.peers.enabled or self.name in message.topic)
        ):
            self.watch.heard(message, self)

    def stop(self):
        self.watch.stopping(self)
        self.is_running = False

    def retain(self, topic, payload):
        if self.is_connected:
            self.site.retained[topic] = payload
            for gateway in self.site.gateways:
                gateway.hear(Message(topic, payload, False))

    def publish(self, topic, payload, retain):
        self.retain(topic, payload)

    def begin(self, part, reason, residents, severity):
        self.faults[part] = (severity, residents)

    def end(self, part):
        self.faults.pop(part, None)


class StoppedClock:
    now_s = 0.0

    def monotonic(self):
        return self.now_s


CLOCK = StoppedClock()


@pytest.fixture(autouse=True, scope="module")
def _stopped_clock():
    with clock.using(CLOCK):
        yield


class Site:
    def __init__(self, east_text=""):
        self.retained, self.gateways = {}, []
        self.east = Gateway(self, "east", east_text or button_home("ann"))
        self.west = Gateway(self, "west", button_home("bob"))

    def wait(self, seconds):
        for _ in range(seconds):
            CLOCK.now_s += 1
            for gateway in self.gateways:
                for resident in gateway.config.residents if gateway.is_running else ():
                    gateway.watch.tick(resident.id, gateway)
        return self.east.faults


URGENT = {"gateway west": ("urgent", ["ann"])}


def test_real_gateways_report_a_freeze_a_crash_and_a_long_stop(make_daemon, mosquitto, listener):
    def start(name, resident):
        tables = (
            f'[mqtt]\nport = {mosquitto.port}\ngateway = "{name}"\n[peers]\nsilent_s = 3\nstopped_min = 0\n'
        )
        return make_daemon(button_home(resident) + tables, name).start()

    def report(words):
        def is_it(heard):
            alarm = heard.json
            return alarm["state"] == "raised" and f"west, {words}" in alarm["reason"]

        return listener.wait_for("kinwatch/ann/alarm", is_it, since=since).json

    east, west = start("east", "ann"), start("west", "bob")
    listener.wait_for("kinwatch/gateway/west/pulse")
    since = len(listener.heard)
    west.process.send_signal(signal.SIGSTOP)
    alarm = report("has gone silent")
    assert (alarm["kind"], alarm["severity"]) == ("monitor_fault", "urgent")
    assert b"offline" not in {each.payload for each in listener.on("kinwatch/gateway/west/status")}
    west.process.send_signal(signal.SIGCONT)
    listener.wait_for_alarm(id=alarm["id"], state="resolved")

    since = len(listener.heard)
    west.kill()
    east.process.send_signal(signal.SIGHUP)  # a reload must not forget it
    alarm = report("has gone silent")
    west.start()
    listener.wait_for_alarm(id=alarm["id"], state="resolved")

    west.stop()
    alarm = report("was stopped")
    assert alarm["severity"] == "maintenance"
    assert west.command("erase", "--yes").returncode == 0
    listener.wait_for_alarm(id=alarm["id"], state="resolved")


def test_a_silence_is_reported_after_a_minute_and_ends_with_the_next_pulse():
    site = Site()
    assert site.wait(601) == site.west.faults == {}
    site.west.is_running = False
    assert site.wait(50) == {}
    assert site.wait(11) == URGENT
    site.west.is_running = True
    assert site.wait(1) == {}


def test_a_clean_stop_has_a_quarter_of_an_hour_and_is_only_maintenance():
    site = Site()
    site.west.stop()
    assert site.wait(899) == {}
    assert site.wait(2) == {"gateway west": (None, ["ann"])}


def test_nobody_is_blamed_for_a_lost_broker_or_for_ones_own_stall():
    site = Site()
    site.east.is_connected = site.west.is_connected = False
    assert site.wait(3600) == {}
    site.east.connect()
    assert site.wait(5) == {}
    site.west.connect()
    CLOCK.now_s += 3600
    assert site.wait(1) == {}


def test_a_retained_pulse_shows_who_is_missing_and_resolves_nothing():
    site = Site()
    site.west.is_running = False
    late = Gateway(site, "north", button_home("cy"))
    assert site.wait(62) == URGENT
    assert list(late.faults) == ["gateway west"]
    site.east.connect()
    assert site.east.faults == URGENT


def test_a_gateway_that_is_renamed_or_replaced_is_not_missed():
    site = Site()
    site.west.is_running = False
    assert site.wait(62) == URGENT
    new = Gateway(site, "spare", button_home("bob"))
    assert site.wait(600) == new.faults == {}


def test_two_of_one_name_are_reported_and_a_new_resident_is_not():
    site = Site()
    site.east.load(button_home("ann") + button_home("cy"))
    site.east.watch.connected(site.east)
    assert site.wait(100) == {}
    twin = Gateway(site, "east", button_home("di"))
    assert list(site.wait(11)) == list(twin.faults) == ["gateway's name"]


def test_one_that_opts_out_is_forgotten_and_reports_nobody():
    site = Site()
    site.west.is_running = False
    apart = Gateway(site, "west", button_home("bob") + "[peers]\nenabled = false\n")
    assert site.wait(600) == {}
    site.east.is_running = False
    site.wait(600)
    assert apart.faults == {}


def test_each_ward_hears_of_it_once():
    wards = {"ann": "A", "al": "A", "bea": "B", "bo": "B"}
    homes = "".join(button_home(each, keys=f'ward = "{ward}"') for each, ward in wards.items())
    filters = ("", 'wards = ["A"]', 'wards = ["B"]')
    site = Site(homes + "".join(f'[[notify]]\nurl = "json://127.0.0.1/"\n{each}\n' for each in filters))
    site.west.is_running = False
    assert site.wait(62) == {"gateway west": ("urgent", ["ann", "bea"])}


@given(st.binary(min_size=1) | st.just(b'{"state":"stopped","patience_s":1e99,"residents":1,"roster":""}'))
def test_what_is_no_pulse_hides_no_silence(payload):
    site = Site()
    site.west.is_running = False
    site.wait(40)
    with pytest.raises(PayloadError):
        site.east.hear(Message("kinwatch/gateway/west/pulse", payload, False))
    assert site.wait(22) == URGENT
