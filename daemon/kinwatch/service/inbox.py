"""The bounded hand-over from every other thread to the one that owns the engine."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from enum import Enum
from typing import NamedTuple, TypeVar

import msgspec

from kinwatch.inputs.router import Message
from kinwatch.service.fair_queue import FairQueue

MAX_PER_S = 2000  # of a wearable's messages: each sample on its own, at the highest rate
MAX_AT_ONCE = 50_000  # beyond that rate, as from a phone that was out of reach
_OVERHEAD_BYTES = 400  # of keeping a message, however small

_Answer = TypeVar("_Answer")


class Lane(Enum):
    """With the bytes that may wait in it, and those taken at a time, so that nothing urgent waits long."""

    # Buttons, fall sensors and commands. Fewer fit than a broker sends unacknowledged: it holds none back.
    URGENT = (8_000_000, 40_000)
    HOME = (8_000_000, 100_000)
    SAMPLES = (16_000_000, 1_000_000)

    def __init__(self, limit_bytes: int, step_bytes: int) -> None:
        self.limit_bytes, self.step_bytes = limit_bytes, step_bytes


class Receipt(msgspec.Struct, frozen=True):
    """For a message that the broker keeps until it is told that it has been dealt with."""

    packet_id: int
    is_resent: bool
    acknowledge: Callable[[], object]


class Letter(msgspec.Struct, frozen=True):
    message: Message
    receipt: Receipt | None = None  # only on the buttons' connection
    was_queued: bool = False  # the broker kept it while kinwatch was away


class Post(NamedTuple):
    """What the engine's thread takes at one time."""

    urgent: list[Letter]
    ordinary: list[Letter]
    lost: dict[str, bool]  # each topic of which something was shed, and whether its own flood was the cause
    had_calls: bool


class Inbox:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.shed = 0  # messages lost so far
        self._clock = clock
        self._queues = {lane: FairQueue[str, Letter](lane.limit_bytes) for lane in Lane}
        self._paid_until_s: dict[str, float] = {}
        self._lost: dict[str, bool] = {}
        self._calls: list[Callable[[], None]] = []
        self._ready = threading.Condition()

    def __bool__(self) -> bool:
        return bool(self._calls or any(self._queues.values()))

    def put(self, letters: Iterable[Letter], lane: Lane) -> None:
        queue, now_s, receipts = self._queues[lane], self._clock(), []
        with self._ready:
            for letter in letters:
                topic, size = letter.message.topic, len(letter.message.payload) + _OVERHEAD_BYTES
                # Elsewhere the newest is always kept, since it may be a press, or the state that now holds.
                if lane is Lane.SAMPLES and self._is_too_fast(topic, now_s):
                    self._lose(topic, is_flood=True)
                    continue
                for shed in queue.push(topic, letter, size, now_s):
                    self._lose(shed.sender, is_flood=shed.is_hog)
                    receipts.append(shed.item.receipt)
            if queue:
                self._ready.notify()
        for receipt in filter(None, receipts):
            receipt.acknowledge()  # or the broker would soon stop sending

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

    def take(self, timeout_s: float) -> Post:
        with self._ready:
            self._ready.wait_for(self.__bool__, timeout_s)
            calls, self._calls = self._calls, []
            lost, self._lost = self._lost, {}
            now_s = self._clock()
            urgent, home, samples = (
                queue.take(lane.step_bytes, 1, now_s) if queue else [] for lane, queue in self._queues.items()
            )
        for function in calls:
            function()
        return Post(urgent, home + samples, lost, bool(calls))

    def _is_too_fast(self, topic: str, now_s: float) -> bool:
        paid_until_s = max(self._paid_until_s.get(topic, now_s), now_s) + 1 / MAX_PER_S
        if paid_until_s - now_s > MAX_AT_ONCE / MAX_PER_S:
            return True
        self._paid_until_s[topic] = paid_until_s
        return False

    def _lose(self, topic: str, *, is_flood: bool) -> None:
        self.shed += 1
        self._lost[topic] = is_flood or self._lost.get(topic, False)
