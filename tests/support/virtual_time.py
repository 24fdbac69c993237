"""An event loop whose waits take no time, so that minutes of a device's life run in a moment."""

import asyncio
import selectors
import time

from support.mosquitto import PATIENCE_S


class _Skipping(selectors.DefaultSelector):
    now_s = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "nothing is left that could wake the loop"
        self.now_s += timeout
        return super().select(0)


class _VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Skipping()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now_s

    def run_in_executor(self, executor, function, *arguments):
        """At once, or time would run on while a thread works."""
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


def run(coroutine):
    with asyncio.Runner(loop_factory=_VirtualLoop) as runner:
        return runner.run(coroutine)


def now_s():
    return asyncio.get_running_loop().time()


async def until(condition, within_s=120):
    """For what happens on this loop alone. Returns how long it took."""
    start_s = now_s()
    while not condition():
        assert now_s() - start_s < within_s, "it did not happen"
        await asyncio.sleep(0.05)
    return now_s() - start_s


async def until_really(condition):
    """For what a thread or another process has a part in."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, "it did not happen"
        time.sleep(0.002)
        await asyncio.sleep(0.05)
