"""Alarms in the words that a carer reads on a lock screen: who and what first, then what to do."""

import secrets
from datetime import datetime, tzinfo
from typing import Any

from kinwatch.alarms.recipient import PRESSING, Notification
from kinwatch.domain.alarm_kinds import Kind
from kinwatch.domain.alarms import Alarm
from kinwatch.outputs.destination import Delivery
from kinwatch.outputs.messages import alarm_message, iso_time
from kinwatch.text.quantities import counted, duration

_WHAT: dict[Kind, str] = {
    "fall": "{who} may have fallen",
    "sos": "{who} has called for help",
    "inactivity": "No sign of activity from {who}",
    "rule": "Check on {who}",
    "wearer_changed": "Someone else may be wearing {who}'s device",
    "abnormal_motion": "{who} has moved in an unusual way",
    "abnormal_routine": "{who}'s routine is unusual",
    "sensor_silent": "A device of {who}'s has gone silent",
    "not_worn": "{who}'s device is not being worn",
    "battery_low": "A battery of {who}'s is low",
    "monitor_fault": "kinwatch has a fault in watching {who}",
}
_STATES = {"acknowledged": "Taken", "resolved": "Resolved", "cancelled": "Cancelled"}
_DIGEST_LINES = 20  # some services cut a message at a few thousand characters


def compose(word: Notification, wall_s: float, zone: tzinfo | None) -> Delivery:
    if word.raised is None:
        return _digest(word.alarms, wall_s, zone)
    (alarm,) = word.alarms
    what = _what(alarm.kind, alarm.severity, _who(alarm), alarm.count)
    lines = [*_news(word, zone), word.raised.reason, _facts(word.raised, zone)]
    return Delivery(
        id=_new_id(),
        purpose=word.purpose,
        severity=alarm.severity,
        title=f"{_heading(word)}: {what}",
        body="\n".join(lines),
        message=alarm_message(alarm, zone),
        alarms=word.alarms,
    )


def compose_for_broker(alarm: Alarm, zone: tzinfo | None) -> Delivery:
    """Programs read the broker, so this has no words."""
    return Delivery(
        id=_new_id(),
        purpose="change",
        severity=alarm.severity,
        title="",
        body="",
        message=alarm_message(alarm, zone),
        alarms=(alarm,),
    )


def compose_test(wall_s: float, zone: tzinfo | None) -> Delivery:
    return Delivery(
        id=_new_id(),
        purpose="test",
        severity="emergency",
        title="Test: this is how kinwatch calls for help",
        body=f"Nothing is wrong. Someone sent this test at {_clock(wall_s, zone)}.",
        message={"time": iso_time(wall_s, zone)},
    )


def title_of(message: dict[str, Any]) -> str:
    """The title that `compose` gives a change, from that change's JSON message."""
    what = what_happened(message)
    if message["state"] == "raised":
        return f"{_severity(message['severity'])}: {what}"
    return f"{_STATES[message['state']]}{_by(message.get('by'))}: {what}"


def what_happened(message: dict[str, Any]) -> str:
    who = message.get("name") or message["resident"]
    return _what(message["kind"], message["severity"], who, message["count"])


def one_line(text: str) -> str:
    """Text from a payload may hold line breaks, or a terminal's escapes."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _what(kind: Kind, severity: str, who: str, count: int) -> str:
    is_blind = (kind, severity) == ("sensor_silent", "urgent")
    what = f"{who} is not being watched" if is_blind else _WHAT[kind].format(who=who)
    return what if count == 1 else f"{what} ({count} {'calls' if kind == 'sos' else 'reports'})"


def _heading(word: Notification) -> str:
    (alarm,) = word.alarms
    severity = _severity(alarm.severity)
    if word.purpose == "repeat":
        return f"{severity}, still {'unanswered' if alarm.state == 'raised' else 'not resolved'}"
    return severity if alarm.state == "raised" else _STATES[alarm.state] + _by(alarm.by)


def _severity(severity: str) -> str:
    return "EMERGENCY" if severity == "emergency" else severity.capitalize()


def _news(word: Notification, zone: tzinfo | None) -> list[str]:
    """What has happened since it was raised."""
    (alarm,) = word.alarms
    if alarm.state == "raised":
        is_late = word.waited_s >= 1 and alarm.severity in PRESSING
        again = [f"This is call {alarm.count}, at {_clock(alarm.wall_s, zone)}."] if alarm.count > 1 else []
        return [*again, f"Nobody has acknowledged this for {duration(word.waited_s)}."] if is_late else again
    done = f"{_STATES[alarm.state]}{_by(alarm.by)} at {_clock(alarm.wall_s, zone)}"
    if word.purpose == "repeat":
        question = "is help there?" if alarm.severity == "emergency" else "has someone seen to it?"
        return [f"{done}, but still not resolved after {duration(word.waited_s)}: {question}"]
    has_own_reason = word.raised is not None and alarm.reason != word.raised.reason
    return [f"{done}. {alarm.reason}" if has_own_reason else f"{done}.", "The alarm was:"]


def _facts(alarm: Alarm, zone: tzinfo | None) -> str:
    facts = [f"Raised at {_clock(alarm.wall_s, zone)}."]
    if alarm.location:
        facts.append(f"Place: {alarm.location}.")
    if alarm.last_activity_wall_s is not None and alarm.severity in PRESSING:
        facts.append(f"Last activity at {_clock(alarm.last_activity_wall_s, zone)}.")
    return " ".join([*facts, f"Alarm {alarm.id}"])


def _digest(notices: tuple[Alarm, ...], wall_s: float, zone: tzinfo | None) -> Delivery:
    lines = [f"{_clock(each.wall_s, zone)}, {_who(each)}: {each.reason}" for each in notices[:_DIGEST_LINES]]
    if len(notices) > _DIGEST_LINES:
        lines.append(f"And {len(notices) - _DIGEST_LINES} more, which `kinwatch alarms --all` lists.")
    people = {each.resident: _who(each) for each in notices}
    about = _who(notices[0]) if len(people) == 1 else counted(len(people), "resident")
    return Delivery(
        id=_new_id(),
        purpose="digest",
        severity="notice",
        title=f"{counted(len(notices), 'notice')} about {about}",
        body="\n".join(lines),
        message={"time": iso_time(wall_s, zone), "alarms": [alarm_message(each, zone) for each in notices]},
        alarms=notices,
    )


def _who(alarm: Alarm) -> str:
    return alarm.name or alarm.resident


def _by(carer: str | None) -> str:
    name = one_line(carer or "")
    return f" by {name}" if name else ""


def _clock(wall_s: float, zone: tzinfo | None) -> str:
    moment = datetime.fromtimestamp(wall_s, zone)
    return f"{moment:%H:%M} on {moment:%a} {moment.day} {moment:%b}"


def _new_id() -> str:
    return secrets.token_hex(8)
