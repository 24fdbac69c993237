"""Makes the deliveries that destinations send, in the language that is passed in."""

import secrets
from datetime import tzinfo

from kinwatch.alarms.recipient import Notification
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.phrases import phrase
from kinwatch.outputs.destination import Delivery
from kinwatch.outputs.messages import alarm_message, iso_time
from kinwatch.text import notifications
from kinwatch.text.language import ENGLISH, Language


def compose(
    notification: Notification, wall_s: float, zone: tzinfo | None, language: Language = ENGLISH
) -> Delivery:
    messages = [alarm_message(each, zone, language) for each in notification.alarms]
    is_digest = notification.purpose == "digest"
    return Delivery(
        id=_new_id(),
        purpose=notification.purpose,
        severity=notification.alarms[0].severity,
        title=language.say(notifications.title(notification)),
        body=notifications.body(notification, zone, language),
        message={"time": iso_time(wall_s, zone), "alarms": messages} if is_digest else messages[0],
        alarms=notification.alarms,
    )


def compose_for_broker(alarm: Alarm, zone: tzinfo | None, language: Language = ENGLISH) -> Delivery:
    """Programs read the broker, so this has no title or body."""
    return Delivery(
        id=_new_id(),
        purpose="change",
        severity=alarm.severity,
        title="",
        body="",
        message=alarm_message(alarm, zone, language),
        alarms=(alarm,),
    )


def compose_test(wall_s: float, zone: tzinfo | None, language: Language = ENGLISH) -> Delivery:
    return Delivery(
        id=_new_id(),
        purpose="test",
        severity="emergency",
        title=language.say(phrase("test.title")),
        body=language.say(phrase("test.body", time=notifications.moment(wall_s, zone))),
        message={"time": iso_time(wall_s, zone)},
    )


def _new_id() -> str:
    return secrets.token_hex(8)
