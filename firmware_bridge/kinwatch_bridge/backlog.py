"""One device's messages, from when they are made until the broker confirms them."""

from collections import OrderedDict
from itertools import count, islice

from kinwatch_bridge.feed import SampleBatch


class Backlog:
    """Over its limit, the oldest go: it is the newest that tell whether someone needs help now."""

    def __init__(self, limit_s: float) -> None:
        self.limit_s = limit_s
        self.held_s = 0.0
        self.dropped_s = 0.0
        self._batches: OrderedDict[int, SampleBatch] = OrderedDict()
        self._numbers = count()

    def __len__(self) -> int:
        return len(self._batches)

    def add(self, batch: SampleBatch) -> None:
        self._batches[next(self._numbers)] = batch
        self.held_s += batch.duration_s
        while self.held_s > self.limit_s and len(self._batches) > 1:
            _, oldest = self._batches.popitem(last=False)
            self.held_s -= oldest.duration_s
            self.dropped_s += oldest.duration_s

    def oldest(self, how_many: int) -> list[tuple[int, SampleBatch]]:
        return list(islice(self._batches.items(), how_many))

    def remove(self, number: int) -> None:
        if batch := self._batches.pop(number, None):
            self.held_s -= batch.duration_s
