"""Templates, shared areas and wards, from the file to the alarm."""

import json
import sys
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest

from kinwatch.config.building import MAX_RESIDENTS
from kinwatch.config.file import parse_config
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.errors import InputError
from kinwatch.inputs.router import Message, Router
from kinwatch.models.part import ModelSet, ResidentModels
from kinwatch.storage.model_library import ModelLibrary
from kinwatch.text.language import ENGLISH
from kinwatch_training.simulator.body import Body
from support.motion import payloads, recorded

CARE_HOME = (Path(__file__).parents[3] / "configs/care-home.toml").read_text()
TEMPLATE = """
[templates.flat]
inactivity = { max_limit_h = 10, prompt_min = 2 }
wearables = [{ name = "pendant", topic = "wearables/{id}", position = "wrist" }]
sensors = [{ name = "door", kind = "exit_door", topic = "z/{ward}/{n}/door" }]
rules = [{ kind = "door_at_night", from = "22:00" }]
"""
ANN = '[[residents]]\nid = "ann"\nward = "East"\ntemplate = "flat"\nvalues = { n = 7 }\n'


def parse(text):
    return parse_config(text, Path("site.toml"))


def site_of(count):
    rooms = (ANN.replace("ann", f"r{n}").replace("7", str(n)) for n in range(count))
    return TEMPLATE + "".join(rooms) + '[[notify]]\nurl = "json://x"\nwards = ["East"]\n'


class Site:
    def __init__(self, text=CARE_HOME, hour=12, models=lambda _: ResidentModels({"pendant": ModelSet({})})):
        self.config, self.changes = parse(text), []
        self.now = Now(1000.0, datetime(2026, 1, 12, hour, tzinfo=UTC).timestamp())
        self.router = Router(self.config)
        self.engine = Engine(self.config, {each.id: models(each) for each in self.config.residents}, self.now)

    def send(self, topic, payload):
        message = Message(topic, json.dumps(payload).encode())
        self.changes += self.engine.step(
            self.router.read(message, lambda *drop: pytest.fail(str(drop))), self.now
        )

    def wait(self, seconds):
        self.now = Now(self.now.monotonic_s + seconds, self.now.wall_s + seconds)
        self.changes += self.engine.step([], self.now)

    def raised(self, kind):
        return [each for each in self.changes if (each.kind, each.state) == (kind, "raised")]

    def told_of(self, alarm):
        return [
            n
            for n, each in self.config.destinations
            if each.wants(alarm.resident, alarm.kind, alarm.severity)
        ]


def test_a_template_gives_the_same_resident_as_writing_it_all_out():
    own = """
        inactivity = { prompt_min = 0 }
        wearables = [{ name = "pendant", sensitivity = "high" }]
        sensors = [{ name = "bed {{left}}", kind = "bed", topic = "z/{n}/bed" }]
        rules = [{ kind = "door_at_night", until = "05:00" }, { kind = "door_at_night", severity = "notice" }]
    """
    in_full = """
        [[residents]]
        id = "ann"
        ward = "East"
        inactivity = { max_limit_h = 10, prompt_min = 0 }
        wearables = [{ name = "pendant", topic = "wearables/ann", position = "wrist", sensitivity = "high" }]
        sensors = [
            { name = "door", kind = "exit_door", topic = "z/East/7/door" },
            { name = "bed {left}", kind = "bed", topic = "z/7/bed" },
        ]
        rules = [
            { kind = "door_at_night", from = "22:00", until = "05:00" },
            { kind = "door_at_night", severity = "notice" },
        ]
    """
    assert parse(TEMPLATE + ANN + own) == parse(in_full)


def test_one_residents_changes_do_not_reach_the_next():
    ann, bob, cai = parse(CARE_HOME).residents[:3]
    assert [each.rules[0].after_min for each in (ann, bob, cai)] == [20, 60, 20]
    assert [len(each.wearables) for each in (ann, bob, cai)] == [1, 1, 0]
    assert cai.sensors[-1].topic == "zigbee2mqtt/room3/radar"


def test_a_value_is_text_and_is_not_filled_in_again():
    (ann,) = parse(TEMPLATE + ANN.replace("7", r"'{id}\1'")).residents
    assert ann.sensors[0].topic == r"z/East/{id}\1/door"


AREA = '[[shared]]\nid = "hall"\nsensors = [{ name = "s", kind = "motion", topic = "z/hall" }]\n'
BOB = ANN.replace("ann", "bob")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ANN.replace("flat", "room"), r"\(id 'ann', template 'room'\): there is no template 'room'"),
        (ANN.replace("n = 7", "m = 7"), r"no `values.n` to fill \{n} in"),
        (ANN.replace('ward = "East"', ""), "no `ward` to fill"),
        (ANN.replace("7", '"#"'), r"sensors\[0] \(id 'ann'.*no \+, #"),
        (ANN + 'without = ["pendent"]', "'pendent', which is not in template 'flat'"),
        (ANN + 'without = ["door"]', "door_at_night needs a sensor of kind exit_door"),
        (ANN + BOB, "'ann' and 'bob' both have the sensor on 'z/East/7/door'"),
        (
            ANN + BOB.replace("7", "8") + 'wearables = [{ name = "pendant", topic = "wearables/ann" }]',
            "2 wear",
        ),
        (ANN + BOB.replace("East", "east"), "differ only in spelling"),
        (ANN + '[[notify]]\nurl = "x"\nwards = ["West"]', "'West', which is no resident's ward"),
        (ANN + '[[notify]]\nurl = "x"\nwards = []', "nothing would be sent"),
        (ANN + "[[templates.spare.sensors]]\nrom = 'hall'", r"templates\['spare'].sensors: .*mean 'room'"),
        (ANN + "[templates.spare]\ntemplate = 'flat'", "each resident's own"),
        (ANN + AREA.replace("z/hall", "z/East/7/door"), "'ann' and 'hall' both have"),
        (ANN + AREA.replace('"hall"', '"ann"'), "2 residents have the id 'ann'"),
        (ANN + AREA.replace("motion", "bed"), r"shared\[0] \(id 'hall'\): .*give it to a resident"),
        (ANN + AREA + 'rules = [{ kind = "not_up" }]', "follows one person"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_in_a_site_names_whose_it_is(text, words):
    with pytest.raises(InputError, match=words):
        parse(TEMPLATE + text)


def test_residents_may_share_a_topic_if_each_reads_their_own_part():
    template = """
        [templates.flat]
        sensors = [
            { name = "call", kind = "sos", topic = "z/panel", on_values = ["button_{n}"] },
            { name = "kettle", kind = "power", topic = "z/strip", field = "power_l{n}" },
        ]
    """
    site = Site(template + ANN + BOB.replace("7", "8"))
    site.send("z/panel", {"action": "button_8"})
    assert [each.resident for each in site.raised("sos")] == ["bob"]


def test_a_call_goes_to_its_own_ward_and_says_where_to_go():
    site = Site()
    for name in ("room2/call", "room3/call", "east_bathroom/cord"):
        site.send(f"zigbee2mqtt/{name}", {"action": "emergency", "battery": 100})
    assert [(each.name, each.location, site.told_of(each)) for each in site.raised("sos")] == [
        ("Bob", "bedroom, Room 2, East", ["East nurse", "duty manager"]),
        ("Cai", "bedroom, Room 3, West", ["West nurse", "duty manager"]),
        ("East bathroom", "East", ["East nurse", "duty manager"]),
    ]


def test_a_destination_serves_its_wards_and_its_residents_too():
    config = parse(CARE_HOME.replace('wards = ["West"]', 'wards = ["West"]\nresidents = ["bob"]'))
    assert config.notify[1].residents == {"bob", "cai", "garden-door"}


def test_a_fall_gives_the_address_once_from_suspicion_to_alarm():
    site, body = Site(models=ModelLibrary().for_resident), Body()
    site.send("zigbee2mqtt/room1/motion", {"occupancy": True})
    for payload in payloads(recorded(body.walk(10), body.fall(), body.rest("on the floor", 40))):
        site.wait(1)
        site.send("wearables/ann", payload)
    falls = [each for each in site.changes if each.kind == "fall"]
    place = "bedroom, Room 1, East"
    assert [(each.state, each.location) for each in falls] == [("suspected", place), ("raised", place)]
    assert ENGLISH.say(falls[1].reason).endswith("the last activity was in the bedroom.")


def test_a_busy_corridor_hides_nobodys_silence_and_a_quiet_one_is_no_alarm():
    site = Site(CARE_HOME + AREA + AREA.replace("hall", "attic"))
    for hour in range(14):
        site.send("z/hall", {"occupancy": hour % 2 == 0})
        site.wait(3600)
    assert {each.resident for each in site.raised("inactivity")} == {"ann", "bob", "cai"}
    assert not [each for each in site.changes if each.resident in ("hall", "attic")]
    assert "routine" not in site.engine.status("hall").details


def test_a_shared_door_alarms_again_as_soon_as_its_last_alarm_is_resolved():
    site = Site(hour=2)

    def go_through():
        for is_closed in (False, True):
            site.send("zigbee2mqtt/garden_door", {"contact": is_closed})
            site.wait(60)

    go_through()
    go_through()
    (first,) = site.raised("rule")
    site.send("kinwatch/garden-door/command", {"action": "resolve", "id": first.id})
    go_through()
    assert [site.told_of(each) for each in site.raised("rule")] == [["West nurse", "duty manager"]] * 2


def test_a_shared_door_alarms_later_in_the_night_though_its_last_alarm_is_taken():
    site = Site(hour=2)
    for _ in range(2):
        for is_closed in (False, True):
            site.send("zigbee2mqtt/garden_door", {"contact": is_closed})
            site.wait(20 * 60)
        site.send("kinwatch/garden-door/command", {"action": "acknowledge", "id": site.raised("rule")[-1].id})
    assert len({each.id for each in site.raised("rule") if each.resident == "garden-door"}) == 2


def test_a_dead_hub_is_urgent_for_a_person_and_maintenance_for_an_area():
    site = Site()
    site.send("zigbee2mqtt/bridge/state", {"state": "offline"})
    for _ in range(10):
        site.wait(60)
    severities = {each.resident: each.severity for each in site.raised("sensor_silent")}
    assert (severities["cai"], severities["east-bathroom"]) == ("urgent", "maintenance")


def test_five_thousand_residents_load():
    config = parse(site_of(5000))
    assert len(config.residents) == len(config.notify[0].residents) == 5000
    assert config.residents[-1].sensors[0].topic == "z/East/4999/door"


def test_ten_times_the_residents_take_at_most_ten_times_the_calls():
    def calls(count):
        text, events = site_of(count), []
        sys.setprofile(lambda *_: events.append(None))
        try:
            parse(text)
        finally:
            sys.setprofile(None)
        return len(events)

    calls(1)  # fills the caches
    assert calls(300) <= 10 * calls(30)


def test_one_resident_too_many_is_refused_before_the_file_is_parsed(monkeypatch):
    monkeypatch.setattr(tomllib, "loads", pytest.fail)
    with pytest.raises(InputError, match="10,001 residents, and the limit is 10,000; divide the site"):
        parse(site_of(MAX_RESIDENTS + 1))


def test_the_limits_hold_for_an_inline_list_and_for_what_templates_add():
    with pytest.raises(InputError, match="the limit is 10,000"):
        parse(f"residents = [{'{},' * (MAX_RESIDENTS + 1)}]")
    with pytest.raises(InputError, match="would fill over 30 MB"):
        parse(f"[templates.flat]\nname = '{'x' * 1_000_000}'\n" + ANN * 31)
