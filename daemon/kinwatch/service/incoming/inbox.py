"""The bounded hand-over from every other thread to the one that owns the engine."""

import threading
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from enum import Enum
from typing import NamedTuple, TypeVar

import msgspec

from kinwatch.inputs.router import Message
from kinwatch.service.incoming.fair_queue import FairQueue

_OVERHEAD_BYTES = 400  # of keeping a message, however small
_TURNS = 8  # it takes this many floods to fill a step

_Answer = TypeVar("_Answer")


class Lane(Enum):
    """With the bytes that may wait in it, and those taken at a time, so that nothing urgent waits long."""

    # Buttons, fall sensors and commands. Fewer fit than a broker sends unacknowledged: it holds none back.
    URGENT = (8_000_000, 80_000)
    HOME = (8_000_000, 200_000)
    SAMPLES = (16_000_000, 1_000_000)

    def __init__(self, limit_bytes: int, step_bytes: int) -> None:
        self.limit_bytes, self.step_bytes = limit_bytes, step_bytes


class Receipt(msgspec.Struct, frozen=True):
    """For a message that the broker keeps until it is told that it has been dealt with."""

    packet_id: int
    is_resent: bool
    acknowledge: Callable[[], object]


class Letter(msgspec.Struct, frozen=True, gc=False):
    message: Message
    receipt: Receipt | None = None  # only on the connections that have a session
    was_queued: bool = False  # the broker kept it while kinwatch was away

    @property
    def mark(self) -> int:
        """The same when the broker sends it again."""
        packet_id = self.receipt.packet_id if self.receipt else 0
        return packet_id << 32 | zlib.crc32(self.message.payload, zlib.crc32(self.message.topic.encode()))


class Post(NamedTuple):
    """What the engine's thread takes at one time."""

    urgent: list[Letter]
    ordinary: list[Letter]
    lost: dict[str, bool]  # each topic of which something was shed, and whether its own flood was the cause
    had_calls: bool


class Inbox:
    def __init__(self) -> None:
        self._queues = {lane: FairQueue[str, Letter](lane.limit_bytes) for lane in Lane}
        self._lost: dict[str, bool] = {}
        self._calls: list[Callable[[], None]] = []
        self._ready = threading.Condition()

    def __bool__(self) -> bool:
        return bool(self._calls or any(self._queues.values()))

    def has_urgent(self) -> bool:
        return bool(self._queues[Lane.URGENT])

    def put(self, letters: Iterable[Letter], lane: Lane) -> None:
        queue, receipts = self._queues[lane], []
        with self._ready:
            for letter in letters:
                size = len(letter.message.payload) + _OVERHEAD_BYTES
                for shed in queue.push(letter.message.topic, letter, size):
                    self._lost[shed.sender] = shed.is_hog or self._lost.get(shed.sender, False)
                    receipts.append(shed.item.receipt)
            if queue:
                self._ready.notify()
        for receipt in filter(None, receipts):
            receipt.acknowledge()  # or the broker would soon stop sending

    def note_floods(self, topics: Iterable[str]) -> None:
        """Some of their messages were refused before they got here."""
        with self._ready:
            self._lost |= dict.fromkeys(topics, True)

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
            urgent, home, samples = (
                queue.take(lane.step_bytes, lane.step_bytes // _TURNS) for lane, queue in self._queues.items()
            )
        for function in calls:
            function()
        return Post(urgent, home + samples, lost, bool(calls))
