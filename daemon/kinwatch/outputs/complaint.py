"""For a task that tries again and again: a fault is logged when it begins and when it ends."""

import logging

log = logging.getLogger(__name__)


class FaultLog:
    def __init__(self, failing: str, mended: str) -> None:
        self._failing = failing
        self._mended = mended
        self._cause: str | None = None

    def note(self, cause: str | None) -> None:
        if cause and cause != self._cause:
            log.warning("%s: %s", self._failing, cause)
        elif self._cause and not cause:
            log.info("%s", self._mended)
        self._cause = cause
