"""Single-use tokens, each good for one action on one alarm. Only their hashes are saved."""

import hashlib
import secrets
import threading
import time
from typing import Literal

from kinwatch.alarms.alarm import Alarm
from kinwatch.clock import DAY_S
from kinwatch.inputs.readings import AlarmCommand
from kinwatch.outputs.destination import Host

LIFE_S = DAY_S
_TOKEN = "token/"


class Tokens:
    def __init__(self, host: Host, by: str) -> None:
        self._host = host
        self._by = by
        self._lock = threading.Lock()
        # A Pi's wall clock jumps, so those of this run age from their issue, and earlier ones from its start.
        self._started_s = time.monotonic()
        self._issued: dict[str, tuple[str, float]] = {}  # by delivery

    def issue(self, delivery_id: str, alarm: Alarm, action: Literal["acknowledge", "resolve"]) -> str:
        """Each attempt at one delivery gets the same token, so an outage does not wear the disk."""
        with self._lock:
            if delivery_id not in self._issued:
                token = secrets.token_hex(16)
                self._issued[delivery_id] = token, time.monotonic()
                grant = {"resident": alarm.resident, "alarm": alarm.id, "action": action}
                self._host.memory.set(_hash(token), grant)
            return self._issued[delivery_id][0]

    def redeem(self, token: str) -> None:
        """Does nothing for one that is unknown, used or expired."""
        key = _hash(token)
        if key in self.live() and (grant := self._host.memory.get(key)):
            self._host.command(AlarmCommand(grant["resident"], grant["action"], grant["alarm"], self._by))
            self._host.memory.delete(key)  # only now, so that a crash between the two loses no answer

    def live(self) -> set[str]:
        """Their hashes. The others are forgotten."""
        with self._lock:
            issued_s = {_hash(token): at_s for token, at_s in self._issued.values()}
            live = set()
            for key, grant in self._host.memory.items().items():
                if not key.startswith(_TOKEN):  # from when this name was another service's
                    continue
                age_s = time.monotonic() - issued_s.get(key, self._started_s)
                if age_s < LIFE_S and self._host.alarm_state(grant["alarm"]) is not None:
                    live.add(key)
                else:
                    self._host.memory.delete(key)
            self._issued = {key: each for key, each in self._issued.items() if _hash(each[0]) in live}
            return live


def _hash(token: str) -> str:
    return _TOKEN + hashlib.sha256(token.encode()).hexdigest()
