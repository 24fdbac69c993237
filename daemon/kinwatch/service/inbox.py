"""The bounded hand-over from the network's threads to the one that owns the engine."""

import threading
from collections import deque
from collections.abc import Callable

from kinwatch.inputs.router import Message

_MAX_BYTES = 16_000_000  # in each lane: three hours of one wearable
_OVERHEAD_BYTES = 200  # of keeping a message, however small
_STEP_BYTES = 400_000  # taken at a time, so that something urgent never waits long


class _Lane:
    def __init__(self) -> None:
        self.messages: deque[Message] = deque()
        self.size_bytes = 0

    def push(self, message: Message) -> None:
        self.messages.append(message)
        self.size_bytes += len(message.payload) + _OVERHEAD_BYTES

    def pop(self) -> Message:
        message = self.messages.popleft()
        self.size_bytes -= len(message.payload) + _OVERHEAD_BYTES
        return message


class Inbox:
    def __init__(self) -> None:
        self.shed = 0  # messages lost because the engine could not keep up
        self._lanes = (_Lane(), _Lane())  # urgent, then the rest
        self._calls: list[Callable[[], None]] = []
        self._ready = threading.Condition()

    def put(self, message: Message, *, urgent: bool) -> None:
        with self._ready:
            lane = self._lanes[not urgent]
            lane.push(message)
            while lane.size_bytes > _MAX_BYTES:
                lane.pop()
                self.shed += 1
            self._ready.notify()

    def call(self, function: Callable[[], None]) -> None:
        """Have the engine's thread run this, before it takes more messages."""
        with self._ready:
            self._calls.append(function)
            self._ready.notify()

    def take(self, timeout_s: float) -> list[Message]:
        with self._ready:
            self._ready.wait_for(lambda: self._calls or any(lane.messages for lane in self._lanes), timeout_s)
            calls, self._calls = self._calls, []
            messages = []
            for lane in self._lanes:
                left_bytes = max(lane.size_bytes - _STEP_BYTES, 0)
                while lane.size_bytes > left_bytes:
                    messages.append(lane.pop())
        for function in calls:
            function()
        return messages
