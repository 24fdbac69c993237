"""What the daemon needs in its state folder besides the store. What a disk refuses is tried again."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kinwatch.errors import InputError
from kinwatch.service.control.socket import ControlServer
from kinwatch.service.runtime import Runtime
from kinwatch.storage.last_config import LastConfig
from kinwatch.storage.state_dir import claim
from kinwatch.system.threads import supervised

log = logging.getLogger(__name__)

_RETRY_S = 2.0


class Upkeep:
    """Holds the folder's lock, the commands' socket and the copy of the config."""

    def __init__(self, folder: Path, last: LastConfig | None, running: Callable[[], Runtime]) -> None:
        """Raises `InputError` if another daemon has the folder."""
        self._folder = folder
        self._lock = claim(folder)
        self._last = last
        self._running = running
        self._kept: Runtime | None = None
        self._has_complained = False
        self._keeping = threading.Lock()
        self._stopping = threading.Event()

    def start(self, control: ControlServer) -> None:
        def attempt() -> None:
            with suppress(InputError):  # another daemon was quicker, and the socket is its own
                self._lock = self._lock or claim(self._folder)
                control.start()
                self.keep_config()

        def keep_trying() -> None:
            while not self._stopping.wait(_RETRY_S):
                attempt()

        attempt()
        supervised("upkeep of its folder", keep_trying, self._stopping).start()

    def keep_config(self) -> None:
        """Only one that runs whole is worth going back to."""
        with self._keeping:
            plan = self._running()
            if not self._last or plan.mistakes or plan is self._kept or self._stopping.is_set():
                return
            try:
                self._last.link_folder()
                self._last.keep(plan.config, plan.models.positions)
                self._kept, self._has_complained = plan, False
            except OSError as error:
                if not self._has_complained:
                    log.warning("Cannot keep a copy of the config (%s); trying again", error.strerror)
                self._has_complained = True

    def stop(self) -> None:
        self._stopping.set()

    def release(self) -> None:
        if self._lock:
            self._lock.close()
