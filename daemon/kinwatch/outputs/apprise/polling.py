"""When to ask a service again for carers' answers, and whom to tell that it fails."""

import time

from kinwatch.outputs.destination import DeliveryError, FaultLog, Host
from kinwatch.outputs.http import RefusedError


class Polling:
    """Any failure is logged. One that will not pass by itself is also a fault of `host`."""

    def __init__(self, name: str, host: Host, complaint: FaultLog) -> None:
        self._name = name
        self._host = host
        self._complaint = complaint
        self._fault: str | None = None
        self._refusals = 0
        self._due_s = 0.0  # monotonic

    def is_due(self) -> bool:
        """Ask every few seconds: that also keeps a fault reported."""
        self._host.trouble(self._fault)
        return time.monotonic() >= self._due_s

    def hurry(self) -> None:
        """For any thread. The answer to a new emergency is worth one more request."""
        self._due_s = 0.0

    def succeeded(self) -> None:
        self._complaint.note(None)
        self._fault, self._refusals = None, 0
        self._host.trouble(None)

    def failed(self, error: DeliveryError) -> None:
        self._complaint.note(str(error))
        self._due_s = time.monotonic() + error.pause_s(self._refusals)
        self._refusals += error.is_refusal
        if isinstance(error, RefusedError) and error.is_permanent:
            self._fault = f"kinwatch cannot hear when {self._name} takes an alarm: {error}."
            self._host.trouble(self._fault)
