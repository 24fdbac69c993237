"""Runs a command under strace, which also sees what native code such as ONNX Runtime does."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

_CALLS = "connect,sendto,sendmsg,openat,creat,mkdir,mkdirat,rename,renameat,renameat2"


class Traced:
    """The command gets an empty home folder and a temporary folder of its own."""

    def __init__(self, folder):
        if not shutil.which("strace"):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("strace is not installed")
        self.home, self.temporary, self._log = folder / "user", folder / "temporary", folder / "strace.log"
        self.home.mkdir()
        self.temporary.mkdir()
        self.prefix = ["strace", "-f", "--seccomp-bpf", "-qq", "-A", "-o", self._log, "-e", f"trace={_CALLS}"]
        # kinwatch must turn the telemetry off itself.
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(("ORT_", "XDG_"))}
        self.env |= {"HOME": str(self.home), "TMPDIR": str(self.temporary), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(self, *command):
        done = subprocess.run(
            [*self.prefix, *command], env=self.env, cwd=self.home, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @property
    def addresses(self):
        """Each (host, port) that anything was sent to."""
        found = re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', self._log.read_text())
        return {(host, int(port)) for port, host in found}

    def written_outside(self, *own_folders):
        lines = self._log.read_text().splitlines()
        writes = [line for line in lines if re.search(r"O_WRONLY|O_RDWR|O_CREAT|creat\(|mkdir|rename", line)]
        paths = {self.home / path for line in writes for path in re.findall(r'"([^"]+)"', line)}
        allowed = [self.temporary, Path("/dev"), Path("/proc"), *own_folders]
        return sorted(path for path in paths if not any(path.is_relative_to(each) for each in allowed))
