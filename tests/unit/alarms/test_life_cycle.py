"""The alarm book and escalation together, under any order of findings, commands, waits and restarts."""

from collections import defaultdict
from datetime import UTC

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from kinwatch.alarms.book import OpenAlarms
from kinwatch.alarms.escalation import Escalation
from kinwatch.config import Resident, Wearable
from kinwatch.config.destinations import DestinationTable
from kinwatch.detectors.context import Context
from kinwatch.domain.findings import Change, Finding
from kinwatch.domain.readings import AlarmCommand
from kinwatch.domain.time import Now

RESIDENT = Resident(id="ann", wearables=(Wearable(name="pendant", topic="pendant"),))
TABLES = {
    "first": DestinationTable(quiet_hours="00:00-23:00", daily_limit=0),
    "second": DestinationTable(delay_min=10),
}
NEXT = {
    None: {"suspected", "raised"},
    "suspected": {"raised", "cancelled"},
    "raised": {"acknowledged", "resolved", "cancelled"},
    "acknowledged": {"resolved", "cancelled"},
    "resolved": set(),
    "cancelled": set(),
}
RESULT = {"acknowledge": "acknowledged", "resolve": "resolved", "cancel": "cancelled"}
KINDS = st.sampled_from(["fall", "sos", "inactivity", "battery_low", "abnormal_motion"])
SOURCES = st.sampled_from(["pendant", "radar"])


class LifeCycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.now = Now(0.0, 1_772_409_600.0)
        self.book = OpenAlarms(RESIDENT, Context())
        self.escalation = Escalation(TABLES, UTC)
        self.latest = {}  # the history: each alarm as of its last change
        self.raised_s = {}
        self.told = defaultdict(list)  # by destination and alarm: when, and which state

    @property
    def open_alarms(self):
        return [alarm for alarm in self.latest.values() if NEXT[alarm.state]]

    def apply(self, changes, *, by_a_person=False):
        for alarm in changes:
            before = self.latest.get(alarm.id)
            if before and alarm.count != before.count:
                assert before.state in ("raised", "acknowledged")
                assert (alarm.severity, alarm.state, alarm.count) == ("emergency", "raised", before.count + 1)
            else:
                assert alarm.state in NEXT[before and before.state]
                if before and before.severity == "emergency" and before.state != "suspected":
                    assert by_a_person
            if alarm.state == "raised" and not (before and before.state == "raised"):
                self.raised_s[alarm.id] = self.now.monotonic_s
            self.latest[alarm.id] = alarm
        for name, word in self.escalation.step(changes, self.now):
            for alarm in word.alarms:
                assert alarm.id in self.raised_s  # so never a mere suspicion
                self.told[name, alarm.id].append((self.now.monotonic_s, alarm.state))

    def find(self, change, kind, source):
        finding = Finding(change, kind, source, self.now.wall_s, f"{change.name}.", sensor=source)
        changes = self.book.record(finding, "detector")
        self.apply(changes)
        return changes

    @rule(kind=KINDS, source=SOURCES)
    def begin(self, kind, source):
        calls = sum(each.count for each in self.latest.values())
        changes = self.find(Change.RAISE, kind, source)
        if kind in ("fall", "sos"):
            assert sum(each.count for each in self.latest.values()) == calls + 1
            assert changes[-1].state == "raised"

    @rule(kind=KINDS, source=SOURCES)
    def end(self, kind, source):
        self.find(Change.END, kind, source)

    @rule(change=st.sampled_from([Change.SUSPECT, Change.CONFIRM, Change.WITHDRAW]), source=SOURCES)
    def fall(self, change, source):
        self.find(change, "fall", source)

    @precondition(lambda self: self.latest)
    @rule(data=st.data(), action=st.sampled_from(sorted(RESULT)))
    def command(self, data, action):
        alarm = data.draw(st.sampled_from(list(self.latest.values())))
        changes = self.book.obey(AlarmCommand("ann", action, alarm.id, "Sam"), self.now.wall_s)
        applies = RESULT[action] in NEXT[alarm.state]
        assert [(each.id, each.state) for each in changes] == [(alarm.id, RESULT[action])] * applies
        self.apply(changes, by_a_person=True)

    @rule(minutes=st.sampled_from([1, 4, 11, 45, 200]))
    def wait(self, minutes):
        self.now = Now(self.now.monotonic_s + 60 * minutes, self.now.wall_s + 60 * minutes)
        self.apply([])

    @rule(book_is_lost=st.booleans())
    def restart(self, book_is_lost):
        book, escalation = self.book.save(), self.escalation.save(self.now)
        self.now = Now(self.now.monotonic_s + 1, self.now.wall_s + 1)
        self.book, self.escalation = OpenAlarms(RESIDENT, Context()), Escalation(TABLES, UTC)
        if not book_is_lost:
            self.book.restore(book)
        self.escalation.restore(escalation, self.now)
        self.escalation.align(self.open_alarms, self.now)
        self.apply(self.book.match_history(self.open_alarms, self.now.wall_s))

    @invariant()
    def the_book_agrees_with_the_history(self):
        assert {each.id: each for each in self.book.open_alarms} == {
            each.id: each for each in self.open_alarms
        }

    @invariant()
    def a_raised_emergency_is_being_called_out(self):
        for alarm in self.open_alarms:
            if (alarm.severity, alarm.state) == ("emergency", "raised"):
                unanswered_s = self.now.monotonic_s - self.raised_s[alarm.id]
                longest_s = 300 if unanswered_s <= 3600 else 1800
                assert self.now.monotonic_s - self.told["first", alarm.id][-1][0] < longest_s
                if alarm.count == 1 or unanswered_s >= 600:  # else it may know from before it was taken
                    assert bool(self.told["second", alarm.id]) == (unanswered_s >= 600)

    @invariant()
    def whoever_was_told_of_a_serious_alarm_knows_how_it_stands(self):
        for (_, alarm_id), words in self.told.items():
            alarm = self.latest[alarm_id]
            if words and alarm.severity in ("emergency", "urgent"):
                assert words[-1][1] == alarm.state
                assert sum(not NEXT[state] for _, state in words) <= 1


TestLifeCycle = LifeCycle.TestCase
TestLifeCycle.settings = settings(settings.get_profile("seeded"), max_examples=80, stateful_step_count=40)
