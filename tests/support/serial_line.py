"""A pseudo-terminal with a lasting name, as a USB serial adapter has."""

import os
import termios
import tty
from contextlib import suppress


class Adapter:
    def __init__(self, path):
        self.path = path
        self._ends = ()

    def plug_in(self):
        self._ends = near, far = os.openpty()
        tty.setraw(far)
        os.set_blocking(near, False)
        self.path.symlink_to(os.ttyname(far))

    def unplug(self):
        self.path.unlink(missing_ok=True)
        ends, self._ends = self._ends, ()
        for end in ends:
            os.close(end)

    def is_set_to(self, baud):
        return bool(self._ends) and termios.tcgetattr(self._ends[1])[4] == getattr(termios, f"B{baud}")

    def write(self, data):
        """Returns how much the line had room for."""
        with suppress(BlockingIOError, IndexError):
            return os.write(self._ends[0], data)
        return 0

    def read(self):
        with suppress(BlockingIOError, IndexError):
            return os.read(self._ends[0], 4096)
        return b""
