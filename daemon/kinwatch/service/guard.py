"""A bug in one part is logged once and raises `monitor_fault`, while the rest watches on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from kinwatch.service.troubles import FaultReporter

log = logging.getLogger(__name__)


class ErrorBoundary:
    def __init__(self, troubles: FaultReporter) -> None:
        self.troubles = troubles
        self._logged: set[str] = set()

    @contextmanager
    def __call__(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.log(what, error)
            self.troubles.failed(what)

    def log(self, what: str, error: Exception) -> None:
        if what not in self._logged:
            self._logged.add(what)
            log.error("The %s has failed", what, exc_info=error)
