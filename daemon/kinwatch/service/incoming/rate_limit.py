"""Thins out a flood as it arrives, before anything is spent on it."""

from collections import Counter

from kinwatch.system.mqtt.packets import Publication

MAX_PER_S = 2000  # on one topic: each sample on its own, at the highest rate
MAX_AT_ONCE = 20_000  # on top of that, as from a phone that was out of reach, or after kinwatch was down
# Refused messages are charged too, up to this debt, or a lasting flood would cost as much as 2,000 wearables.
_MAX_DEBT_S = MAX_AT_ONCE / MAX_PER_S + 1.0


class RateLimit:
    """Of one connection. A topic's newest always passes: it may be a press, or the state that now holds."""

    def __init__(self) -> None:
        self._paid_until_s: dict[str, float] = {}  # by topic
        self._tidied_s = 0.0

    def sift(self, burst: list[Publication], now_s: float) -> tuple[list[Publication], list[Publication]]:
        """Those that pass, and those that are refused."""
        if now_s - self._tidied_s > MAX_AT_ONCE / MAX_PER_S:
            self._tidied_s = now_s
            self._paid_until_s = {topic: at_s for topic, at_s in self._paid_until_s.items() if at_s > now_s}
        excess = {}
        for topic, count in Counter([each.topic for each in burst]).items():
            paid_until_s = max(self._paid_until_s.get(topic, now_s), now_s)
            room = MAX_AT_ONCE - round((paid_until_s - now_s) * MAX_PER_S)
            self._paid_until_s[topic] = min(paid_until_s + count / MAX_PER_S, now_s + _MAX_DEBT_S)
            if count > max(room, 1):
                excess[topic] = count - max(room, 1)
        if not excess:
            return burst, []
        passed, refused = [], []
        for each in burst:
            if excess.get(each.topic):
                excess[each.topic] -= 1
                refused.append(each)
            else:
                passed.append(each)
        return passed, refused
