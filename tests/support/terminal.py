"""A kinwatch command on a real pseudo-terminal, with someone who reads and types."""

import os
import pty
import select
import subprocess
from contextlib import suppress

from support.daemon import KINWATCH
from support.mosquitto import PATIENCE_S, wait_until


class Terminal:
    def __init__(self, *arguments):
        self._keyboard, its_end = pty.openpty()
        self._shown, self._read_to = b"", 0
        self._process = subprocess.Popen(
            [*KINWATCH, *map(str, arguments)],
            stdin=its_end,
            stdout=its_end,
            stderr=its_end,
            start_new_session=True,
        )
        os.close(its_end)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait(PATIENCE_S)
        os.close(self._keyboard)

    @property
    def screen(self):
        with suppress(OSError):  # the program has ended
            while select.select([self._keyboard], [], [], 0)[0]:
                self._shown += os.read(self._keyboard, 65536)
        return self._shown.decode(errors="replace")

    def answer(self, question, reply=""):
        """Waits for the question, and for the colon that ends it."""

        def is_asked():
            unread = self.screen[self._read_to :]
            return question in unread and unread.endswith(": ")

        wait_until(is_asked, lambda: f"{question!r} on this screen:\n{self.screen}")
        self._read_to = len(self.screen)
        os.write(self._keyboard, f"{reply}\n".encode())

    def status(self):
        wait_until(
            lambda: self.screen and self._process.poll() is not None, lambda: f"its end:\n{self.screen}"
        )
        return self._process.returncode
