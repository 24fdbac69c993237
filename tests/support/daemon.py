"""The real daemon, as a process of its own."""

import signal
import subprocess
import sys

from support.clock import SkippingClock
from support.forked import ForkedRun
from support.mosquitto import PATIENCE_S, wait_until

KINWATCH = (sys.executable, "-m", "kinwatch")
_MAIN = '\nimport runpy; runpy.run_module("kinwatch", run_name="__main__")'


def patched(module, **values):
    """A prelude that changes a module's constants, and fails if one of them is gone."""
    return f"from unittest import mock; mock.patch.multiple('kinwatch.{module}', **{values!r}).start()\n"


def failing_once(place):
    """A prelude that plants a bug in a method, as "service.daemon:Daemon.run". Its text is a secret."""
    owner, method = f"kinwatch.{place}".rsplit(".", 1)
    return f"""
import pkgutil
owner = pkgutil.resolve_name({owner!r})
sound = getattr(owner, {method!r})
def planted_bug(*_, **__):
    setattr(owner, {method!r}, sound)
    raise ZeroDivisionError("hunter" + "2")
setattr(owner, {method!r}, planted_bug)
"""


class DaemonProcess:
    """If the config has no `[mqtt]` table, one is added for `port`, with the gateway named "test".

    With `may_fork`, a plain `start` is quicker, but its memory and its time to start mean nothing.
    """

    def __init__(self, folder, config_text, port=None, *, may_fork=False):
        self.folder = folder
        self.config = folder / "kinwatch.toml"
        self.state_dir = folder / "state"
        self.process = None
        self._port = port
        self._may_fork = may_fork
        self._clock = SkippingClock()
        folder.mkdir(parents=True, exist_ok=True)
        self._log = folder / "daemon.log"
        self._log.touch()
        self.configure(config_text)

    @property
    def log(self):
        """Of all its runs."""
        return self._log.read_text(errors="replace")

    def configure(self, config_text):
        if "[mqtt]" not in config_text:
            config_text += f'\n[mqtt]\nhost = "127.0.0.1"\nport = {self._port}\ngateway = "test"\n'
        self.config.write_text(config_text, encoding="utf-8")

    def start(self, *, wait=True, prelude=None, **popen_options):
        """With `wait`, returns once it is subscribed. `prelude` is Python that its process runs first."""
        since = len(self.log)
        if self._may_fork and not (prelude or popen_options):
            self.process = ForkedRun(self.config, self._log, self._clock)
        else:
            program = (sys.executable, "-c", prelude + _MAIN) if prelude else KINWATCH
            command = [*program, "run", "--config", self.config]
            with self._log.open("ab") as log:
                self.process = subprocess.Popen(command, stdout=log, stderr=log, **popen_options)
        if wait:
            self.wait_for_log("Connected to the broker", since)
        return self

    def skip(self, seconds):
        """Move its clock on."""
        assert isinstance(self.process, ForkedRun), "only a forked daemon runs on the test's clock"
        self._clock.skip(seconds)

    def wait_for_log(self, text, since=0):
        def found():
            running = self.process.poll() is None
            is_there = text in self.log[since:]
            assert is_there or running, f"the daemon has ended:\n{self.log[since:]}"
            return is_there

        wait_until(found, lambda: f"{text!r} in the log:\n{self.log[since:]}")

    def stop(self, how=signal.SIGTERM):
        """Returns its exit status."""
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)

    def kill(self):
        if self.process:
            self.stop(signal.SIGKILL)

    def command(self, name, *arguments):
        """Run `kinwatch NAME` with this config."""
        command = [*KINWATCH, name, *map(str, arguments), "--config", self.config]
        return subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE_S, check=False)
