"""Days of unanswered alarms and stuck buttons, against services that refuse whatever is past their limit."""

from collections import defaultdict, deque
from datetime import UTC
from itertools import pairwise

import pytest

from kinwatch.alarms.allowance import Quota
from kinwatch.alarms.book import OpenAlarms
from kinwatch.alarms.escalation import HUB, Escalation
from kinwatch.config import Resident, Wearable
from kinwatch.config.destinations import DestinationTable
from kinwatch.detectors.context import Context
from kinwatch.domain.findings import Change, Finding
from kinwatch.domain.readings import AlarmCommand
from kinwatch.domain.time import DAY_S, Now
from kinwatch.outputs.home_assistant import calls

DAY_MIN = 1440


class Service:
    """Counts over any 24 hours, which covers each hour at which a real one may begin its day."""

    def __init__(self, limit):
        self.limit, self.most, self._taken_s = limit, 0, deque()

    def take(self, now_s):
        while self._taken_s and self._taken_s[0] <= now_s - DAY_S:
            self._taken_s.popleft()
        assert len(self._taken_s) < self.limit, "429: the daily limit is reached"
        self._taken_s.append(now_s)
        self.most = max(self.most, len(self._taken_s))


class Home:
    """The alarm book and escalation, with phones that share ntfy.sh and one behind Home Assistant."""

    def __init__(self, phones=1, **keys):
        names = [f"phone{number}" for number in range(phones)]
        self.tables = dict.fromkeys(names, DestinationTable(**keys)) | {HUB: calls.SETTINGS}
        self.quotas = dict.fromkeys(names, Quota("ntfy.sh", 250)) | {HUB: calls.QUOTA}
        self.ntfy, self.android = Service(250), Service(500)
        self.escalation = Escalation(self.tables, UTC, self.quotas)
        self.book = OpenAlarms(Resident(id="ann", wearables=(Wearable(name="w", topic="w"),)), Context())
        self.minute = self.booted_min = 0
        self.told = defaultdict(list)  # the minutes, by destination and sensor

    @property
    def now(self):
        return Now(60.0 * (self.minute - self.booted_min), 1.8e9 + 60 * self.minute)

    def step(self, changes=()):
        for name, word in self.escalation.step(changes, self.now):
            (self.android if name == HUB else self.ntfy).take(self.now.wall_s)
            self.told[name, word.alarms[0].sensor].append(self.minute)

    def call(self, sensor, kind="sos"):
        finding = Finding(Change.RAISE, kind, sensor, self.now.wall_s, "Help.", sensor=sensor)
        self.step(self.book.record(finding, "buttons"))

    def take_all(self):
        for alarm in self.book.open_alarms:
            self.step(self.book.obey(AlarmCommand("ann", "acknowledge", alarm.id, "Sam"), self.now.wall_s))

    def restart(self):
        saved, self.booted_min = self.escalation.save(self.now), self.minute
        self.escalation = Escalation(self.tables, UTC, self.quotas)
        self.escalation.restore(saved, self.now)
        self.escalation.align(self.book.open_alarms, self.now)
        self.escalation.repeat_unanswered(HUB)

    def wait(self, minutes, each_minute=lambda: None):
        for _ in range(minutes):
            self.minute += 1
            each_minute()
            self.step()

    def check_that_a_new_emergency_has_room(self):
        start = self.minute
        self.call("new")
        self.wait(30)
        for name in self.tables:
            assert [each - start for each in self.told[name, "new"]] == [0, 5, 10, 15, 20, 25, 30]
        self.take_all()


def test_one_unanswered_emergency_slows_down_and_never_stops():
    home = Home()
    home.call("button")
    home.wait(3 * DAY_MIN)
    expected = [*range(0, 60, 5), *range(60, 240, 15), *range(240, 3 * DAY_MIN + 1, 30)]
    assert home.told["phone0", "button"] == home.told[HUB, "button"] == expected
    assert home.ntfy.most == 64


@pytest.mark.parametrize(("phones", "alarms"), [(1, 12), (3, 4)])
@pytest.mark.parametrize("are_taken", [False, True])
def test_many_open_alarms_take_turns_for_days_and_leave_room(phones, alarms, are_taken):
    home = Home(phones)
    for number in range(alarms):
        home.call(f"old{number}", "inactivity" if number % 4 == 3 else "sos")
    if are_taken:
        home.take_all()
    home.wait(3 * DAY_MIN)
    for minutes in home.told.values():
        assert max(later - earlier for earlier, later in pairwise([*minutes, home.minute])) <= 9 * 60
    home.check_that_a_new_emergency_has_room()


def test_restarts_and_a_hub_that_keeps_coming_back_win_no_new_allowance():
    home = Home(repeat_min=1)
    for number in range(3):
        home.call(f"old{number}")
    home.wait(2 * DAY_MIN, home.restart)
    assert (home.ntfy.most <= 175 + 3, home.android.most <= 350 + 3) == (True, True)


@pytest.mark.parametrize("phones", [1, 3])
def test_a_stuck_button_leaves_room(phones):
    home = Home(phones)
    home.wait(2 * DAY_MIN, lambda: [home.call("stuck") for _ in range(3)])
    assert [each.count for each in home.book.open_alarms] == [6 * DAY_MIN]
    home.check_that_a_new_emergency_has_room()


def test_a_stuck_button_leaves_room_though_each_call_is_taken_at_once():
    home = Home()
    home.wait(2 * DAY_MIN, lambda: (home.call("stuck"), home.take_all()))
    home.check_that_a_new_emergency_has_room()


def test_a_sensor_that_raises_a_new_alarm_twice_an_hour_stays_within_the_limits():
    home = Home()
    home.wait(2 * DAY_MIN, lambda: home.minute % 31 or home.call("radar", "fall"))
    home.call("new")
    assert home.told["phone0", "new"] == home.told[HUB, "new"] == [home.minute]


@pytest.mark.parametrize("kind", ["battery_low", "abnormal_motion"])
def test_a_flood_of_lesser_alarms_leaves_room_and_is_told_in_the_end(kind):
    home = Home(phones=3, digest=False)
    for number in range(100):
        home.call(f"lesser{number}", kind)
    home.call("new")
    home.wait(30)
    assert [home.told[name, "new"] for name in home.tables] == [list(range(0, 31, 5))] * 4
    for _ in range(7 * 24):
        home.minute += 60
        home.step()
    assert {len(home.told[name, f"lesser{number}"]) for name in home.tables for number in range(100)} == {1}


def test_a_service_with_no_known_limit_gets_every_repeat():
    home = Home()
    home.escalation = Escalation({"phone0": DestinationTable()}, UTC)
    for number in range(10):
        home.call(f"button{number}")
    home.wait(60)
    assert {len(minutes) for minutes in home.told.values()} == {13}


def test_with_no_limit_nothing_is_held_back():
    home = Home(daily_limit=0)
    for number in range(10):
        home.call(f"button{number}")
    home.wait(60)
    assert {len(minutes) for (name, _), minutes in home.told.items() if name != HUB} == {13}
