"""A Debian tree booted under systemd-nspawn, with no network. Of this machine it sees one folder, as /out.

Its `check.service` runs the commands that are named down a pipe, and powers off when the pipe is closed.
So it does not outlive the tests, however they end.
"""

import itertools
import os
import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from support.mosquitto import wait_until
from system.platforms.cache import SUITE, cached, debian_mirror, run

PATIENCE_S = 600
_SETTLE_S = 0.5  # a password prompt throws away what is typed too soon
_CHECK_SERVICE = """[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
Type=oneshot
TimeoutStartSec=1h
ExecStart=bash /out/serve
"""
_SERVE = """while read -r job; do
    cd "/out/$job" && { bash -e command <keys >screen 2>&1; echo $? >status; } &
done </out/jobs
"""


def _debootstrap(root):
    packages = "systemd,dbus,python3,python3-systemd,mosquitto"
    run("debootstrap", "--variant=minbase", f"--include={packages}", SUITE, root, debian_mirror())


def _assert_unmounted(folder):
    assert f" {folder.resolve()}/" not in Path("/proc/self/mounts").read_text(), (
        f"a mount is left in {folder}"
    )


class Machine:
    def __init__(self, folder):
        self.folder, self.root, self.out = folder, folder / "root", folder / "out"
        self._nspawn = self._jobs = None
        self._numbers = itertools.count()
        pristine = cached(SUITE, _debootstrap)
        _assert_unmounted(pristine)
        run("cp", "-a", "--one-file-system", pristine, self.root)
        (self.root / "etc/systemd/system/check.service").write_text(_CHECK_SERVICE)
        self.out.mkdir()
        (self.out / "serve").write_text(_SERVE)
        os.mkfifo(self.out / "jobs")

    def boot(self):
        self._jobs = os.open(self.out / "jobs", os.O_RDWR)
        command = (
            *("systemd-nspawn", "-q", "-D", self.root, "--private-network", "--register=no", "--keep-unit"),
            *("--bind", f"{self.out}:/out", "-b", "--", "systemd.unit=check.service"),
        )
        with (self.out / "console").open("ab") as console:
            self._nspawn = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=console, stderr=console)
        assert self.run("systemd-detect-virt --container") == "systemd-nspawn"

    def shut_down(self):
        if self._nspawn:
            os.close(self._jobs)
            self._nspawn.wait(PATIENCE_S)
            self._nspawn = None

    def remove(self):
        self.shut_down()
        _assert_unmounted(self.folder)
        run("rm", "-rf", "--one-file-system", self.folder)

    def run(self, command, status=0):
        """As root. Returns what it printed. With `status=None` it may fail."""
        print("#", command)
        with self._job(command) as (job, _):
            self._wait(job, lambda: False)
            return _outcome(job, status)

    def type(self, lines, user, answers=(), status=0):
        """On a terminal. Each answer goes once, to a question that holds its words. Others get Enter."""
        print("$", lines)
        terminal = shlex.join(["script", "-qec", shlex.join(["bash", "-ec", lines]), "/dev/null"])
        answers, answered = list(answers), ""

        def is_asking():
            return (screen := _read(job / "screen")) != answered and screen.endswith(": ")

        with self._job(f"TERM=dumb runuser --login {user} -c {shlex.quote(terminal)}") as (job, keys):
            while self._wait(job, is_asking):
                time.sleep(_SETTLE_S)
                if is_asking():
                    answered = _read(job / "screen")
                    answer = next((each for each in answers if each[0] in answered.splitlines()[-1]), None)
                    if answer:
                        answers.remove(answer)
                    os.write(keys, f"{answer[1] if answer else ''}\n".encode())
            screen = _outcome(job, status)
        assert not answers, f"it did not ask for {answers}"
        return screen

    @contextmanager
    def _job(self, command):
        job = self.out / str(next(self._numbers))
        job.mkdir()
        (job / "command").write_text(command)
        os.mkfifo(job / "keys")
        with (job / "keys").open("r+b", buffering=0) as keys:
            os.write(self._jobs, f"{job.name}\n".encode())
            yield job, keys.fileno()

    def _wait(self, job, needs_attention):
        """Returns whether the job is still running."""

        def has_news():
            assert self._nspawn.poll() is None, f"the machine has stopped:\n{_read(self.out / 'console')}"
            return _read(job / "status") or needs_attention()

        wait_until(has_news, lambda: f"{_read(job / 'command')}\n{_read(job / 'screen')}", PATIENCE_S)
        return not _read(job / "status")


def _read(path):
    return path.read_text(errors="replace") if path.exists() else ""


def _outcome(job, status):
    screen = _read(job / "screen").strip()
    print(screen)
    assert status in (None, int(_read(job / "status"))), screen
    return screen
