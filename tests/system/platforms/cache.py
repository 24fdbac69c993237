"""What the platform tests download and build. Delete ~/.cache/kinwatch to fetch it anew."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[3]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kinwatch")
PYTHON_OF_SUITE = {"bookworm": "3.11", "trixie": "3.13"}
SUITE = "bookworm"  # the one that the platform tests run


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def require(*programs, remedy):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.exit(f"{', '.join(missing)} not found; {remedy}", 2)


def cached(name, make, *inputs):
    """The folder that `make(folder)` fills, made again only for other `inputs`."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}"
    done = Path(f"{folder}.done")
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        make(folder)
        done.touch()
    return folder


def export_head(folder):
    """The last commit, so that what is tested is what a user would clone."""
    archive = folder.with_suffix(".tar")
    run("git", "-C", CHECKOUT, "archive", "--output", archive, "HEAD")
    folder.mkdir()
    run("tar", "-xf", archive, "-C", folder)
    return folder


def resolve(source, python, *options):
    """The pinned packages that an install needs. Fails if any of them would have to be compiled."""
    return run(
        *("uv", "pip", "compile", "-q", "--no-header", "--no-annotate", "--only-binary", ":all:"),
        *("--python-version", python, "--constraint", "requirements.txt", *options, "pyproject.toml"),
        cwd=source,
    ).split()


def installed_extras(source):
    """Those that install.sh asks for, as options of `resolve`."""
    names = re.search(r"\$\{SOURCE\}\[([\w,]+)\]", (source / "install.sh").read_text())[1]
    return [f"--extra={name}" for name in names.split(",")]


def debian_mirror():
    """The one in this machine's apt sources."""
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert mirrors, "apt knows no Debian mirror; run this on Debian, after: apt-get update"
    return mirrors[0]


def download_debs(apt, architecture, packages):
    """With all that they need, by way of an apt state of its own, so that this machine's is not touched."""
    for folder in ("lists/partial", "archives/partial"):
        (apt / folder).mkdir(parents=True, exist_ok=True)
    (apt / "status").touch()
    (apt / "sources.list").write_text(f"deb {debian_mirror()} {SUITE} main\n")
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures::": architecture,
        "Dir::Etc::SourceList": apt / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": apt,
        "Dir::State::status": apt / "status",
        "Dir::Cache": apt,
    }
    apt_get = ("apt-get", *(f"-o{key}={value}" for key, value in settings.items()))
    run(*apt_get, "update")
    run(*apt_get, "install", "-y", "--download-only", "--no-install-recommends", *packages)
    return sorted(apt.glob("archives/*.deb"))


def wheels(source, python):
    """All that the installer asks PyPI for, since the test machine has no network."""
    pins = resolve(source, python, *installed_extras(source))
    pip = (sys.executable, "-m", "pip", "download", "--only-binary", ":all:", "--python-version", python)

    def download(folder):
        run(*pip, "--dest", folder, "--no-deps", *pins)
        run(*pip, "--dest", folder, "hatchling")

    return cached(f"wheels-{python}", download, pins)
