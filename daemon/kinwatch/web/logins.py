"""Who may see the board. A session outlives a restart, so that a screen on the wall comes back by itself.

The store has a digest of each token, never the token. A session's seal is made from the token and the
password, so it breaks when the password changes, and tells nothing of it.
"""

import hashlib
import hmac
import logging
import secrets
import threading
import unicodedata
from collections.abc import Callable, MutableMapping
from typing import Any

from kinwatch.config.board import Board, Login, login_key
from kinwatch.config.secret import read_secret
from kinwatch.domain.time import DAY_S
from kinwatch.errors import InputError, passing_to
from kinwatch.system import clock

log = logging.getLogger(__name__)

PASSWORD_CHARACTERS = range(10, 201)
MAX_SESSIONS = 50  # of one login; past that its oldest ends
_MAX_KEYS = 10_000


class Throttle:
    """Allows `burst` failures for each key at once, and then one more in each `every_s`."""

    def __init__(self, burst: int, every_s: float) -> None:
        self._slack_s = (burst - 1) * every_s
        self._every_s = every_s
        self._clear_s: dict[str, float] = {}  # when each key's failures are forgotten; the stalest key first

    def wait_s(self, key: str) -> float:
        return max(self._clear_s.get(key, 0.0) - self._slack_s - clock.monotonic_s(), 0.0)

    def note_failure(self, key: str) -> None:
        self._clear_s[key] = max(self._clear_s.pop(key, 0.0), clock.monotonic_s()) + self._every_s
        if len(self._clear_s) > _MAX_KEYS:
            del self._clear_s[next(iter(self._clear_s))]


class ThrottledError(Exception):
    """Too many logins have failed lately."""

    def __init__(self, wait_s: float) -> None:
        self.wait_s = wait_s


def _read_password(index: int, login: Login) -> str:
    key = f"board.logins[{index}].password"
    password = read_secret(key, login.password)
    if len(password) not in PASSWORD_CHARACTERS:
        raise InputError(f"`{key}` must have 10 to 200 characters; three or four words will do")
    return password


class Logins:
    """The board's passwords and sessions. It is false if no login can be used."""

    def __init__(
        self, settings: Board, memory: MutableMapping[str, Any], on_broken: Callable[[InputError], None]
    ) -> None:
        self._memory = memory
        self._life_s = settings.session_days * DAY_S
        self._names: dict[str, str] = {}
        self._passwords: dict[str, str] = {}
        for index, login in enumerate(settings.logins):
            with passing_to(on_broken):  # so that one carer's bad password locks no other out
                self._passwords[login_key(login.name)] = _read_password(index, login)
                self._names[login_key(login.name)] = login.name
        # A name has more room than an address, so that one address cannot lock a carer out.
        self._by_address, self._by_name = Throttle(5, every_s=30), Throttle(20, every_s=15)
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._names)

    def log_in(self, name: str, password: str, address: str) -> str | None:
        """A new session's token, or None. A name that is unknown is treated like one that is known."""
        key, token = login_key(name), secrets.token_urlsafe(32)
        with self._lock:
            if wait_s := max(self._by_address.wait_s(address), self._by_name.wait_s(key)):
                raise ThrottledError(wait_s)
            seal = _seal(token, self._passwords.get(key, token))
            if not hmac.compare_digest(seal, _seal(token, password)):
                self._by_address.note_failure(address)
                self._by_name.note_failure(key)
                # Not the name: it is often a password, typed in the wrong box.
                log.warning("A login to the board from %.60r has failed", address)
                return None
            self._make_room(key)
            self._memory[_digest(token)] = {"login": key, "seal": seal, "wall_s": clock.wall_s()}
        log.info("%s has logged in to the board from %.60r", self._names[key], address)
        return token

    def name_of(self, token: str) -> str | None:
        session = self._memory.get(_digest(token))
        if not session or self._has_expired(session["wall_s"]) or session["login"] not in self._names:
            return None
        seal = _seal(token, self._passwords[session["login"]])
        return self._names[session["login"]] if hmac.compare_digest(seal, session["seal"]) else None

    def log_out(self, token: str) -> None:
        self._memory.pop(_digest(token), None)

    def _make_room(self, key: str) -> None:
        sessions = sorted(self._memory.items(), key=lambda each: -each[1]["wall_s"])
        surplus = [digest for digest, each in sessions if each["login"] == key][MAX_SESSIONS - 1 :]
        # Age alone deletes none, since the clock may be wrong.
        leavers = (
            digest
            for digest, each in sessions
            if each["login"] not in self._names and self._has_expired(each["wall_s"])
        )
        for digest in (*surplus, *leavers):
            self._memory.pop(digest, None)

    def _has_expired(self, since_wall_s: float) -> bool:
        return clock.wall_s() - since_wall_s > self._life_s


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _seal(token: str, password: str) -> str:
    """Keyboards differ in how they spell an accent."""
    return hmac.new(token.encode(), unicodedata.normalize("NFKC", password).encode(), "sha256").hexdigest()
