"""`kinwatch run` in a fork of a process that has done the imports, which take most of a daemon's start."""

import multiprocessing
import os
import sys

from kinwatch.__main__ import main
from kinwatch.system import clock

_SERVER = multiprocessing.get_context("forkserver")
# Each fork imports the script that started the tests, and that imports pytest.
_SERVER.set_forkserver_preload(["kinwatch.service.daemon", "kinwatch.cli.serve", "apprise", "pytest"])


class ForkedRun:
    """Has those methods of `subprocess.Popen` that the tests use."""

    def __init__(self, config, log, own_clock):
        arguments = (config, log, own_clock, dict(os.environ))
        self._process = _SERVER.Process(target=_run, args=arguments, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout_s):
        self._process.join(timeout_s)
        assert self.poll() is not None, f"the daemon did not end within {timeout_s:g} s"
        return self.poll()


def _run(config, log, own_clock, environment):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = ["kinwatch", "run", "--config", str(config)]
    with clock.using(own_clock):
        main()
