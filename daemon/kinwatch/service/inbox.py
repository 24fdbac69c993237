"""The bounded hand-over from every other thread to the one that owns the engine."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import msgspec

from kinwatch.inputs.router import Message

_MAX_BYTES = 16_000_000  # in each lane: three hours of one wearable
_OVERHEAD_BYTES = 200  # of keeping a message, however small
_STEP_BYTES = 400_000  # taken at a time, so that something urgent never waits long

_Answer = TypeVar("_Answer")


class Receipt(msgspec.Struct, frozen=True):
    """For a message that the broker keeps until it is told that it has been dealt with."""

    packet_id: int
    is_resent: bool
    acknowledge: Callable[[], object]


class Letter(msgspec.Struct, frozen=True):
    message: Message
    receipt: Receipt | None = None  # only on the buttons' connection
    was_queued: bool = False  # the broker kept it while kinwatch was away


class _Lane:
    def __init__(self) -> None:
        self.letters: deque[Letter] = deque()
        self.size_bytes = 0

    def push(self, letter: Letter) -> None:
        self.letters.append(letter)
        self.size_bytes += len(letter.message.payload) + _OVERHEAD_BYTES

    def pop(self) -> Letter:
        letter = self.letters.popleft()
        self.size_bytes -= len(letter.message.payload) + _OVERHEAD_BYTES
        return letter

    def take(self) -> list[Letter]:
        letters = []
        left_bytes = max(self.size_bytes - _STEP_BYTES, 0)
        while self.size_bytes > left_bytes:
            letters.append(self.pop())
        return letters


class Inbox:
    def __init__(self) -> None:
        self.shed = 0  # messages lost because the engine could not keep up
        self._urgent, self._ordinary = _Lane(), _Lane()
        self._calls: list[Callable[[], None]] = []
        self._ready = threading.Condition()

    def __bool__(self) -> bool:
        return bool(self._calls or self._urgent.letters or self._ordinary.letters)

    def put(self, letter: Letter, *, urgent: bool) -> None:
        with self._ready:
            lane = self._urgent if urgent else self._ordinary
            lane.push(letter)
            while lane.size_bytes > _MAX_BYTES:
                if receipt := lane.pop().receipt:
                    receipt.acknowledge()  # or the broker would soon stop sending
                self.shed += 1
            self._ready.notify()

    def call(self, function: Callable[[], None]) -> None:
        """Have the engine's thread run this, before it takes more messages."""
        with self._ready:
            self._calls.append(function)
            self._ready.notify()

    def ask(self, function: Callable[[], _Answer]) -> Future[_Answer]:
        """Like `call`, for a thread that waits for the result."""
        answer: Future[_Answer] = Future()

        def run() -> None:
            try:
                answer.set_result(function())
            except Exception as error:
                answer.set_exception(error)

        self.call(run)
        return answer

    def take(self, timeout_s: float) -> tuple[list[Letter], list[Letter]]:
        """The urgent ones, and the others."""
        with self._ready:
            self._ready.wait_for(self.__bool__, timeout_s)
            calls, self._calls = self._calls, []
            letters = self._urgent.take(), self._ordinary.take()
        for function in calls:
            function()
        return letters
