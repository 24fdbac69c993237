"""kinwatch as users install it, away from the checkout.

Each install gets links to the packages that its own metadata asks for, and no others. So this needs no
network, yet a dependency that is not declared is missing.
"""

import json
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from kinwatch_training.simulator.body import Body, ordinary_life
from support.motion import START_S, payloads, recorded, write_csv
from support.tracing import Traced

CHECKOUT = Path(__file__).parents[2]
PIP = (sys.executable, "-m", "pip", "-q")


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True, **options
    ).stdout


def needed(package, extras, found):
    for requirement in map(Requirement, package.requires or ()):
        if not requirement.marker or any(
            requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)
        ):
            other = distribution(requirement.name)
            if other.name not in found or requirement.extras:
                found[other.name] = other
                needed(other, requirement.extras, found)
    return found


def install(folder, wheel, *extras):
    venv.create(folder)
    run(*PIP, "--python", folder / "bin/python", "install", "--no-deps", "--no-index", "--no-compile", wheel)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (installed,) = distributions(path=[str(site)])
    for package in needed(installed, extras, {}).values():
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    return folder / "bin/kinwatch"


def build(folder, source):
    run(
        *PIP,
        "wheel",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--no-cache-dir",
        "-w",
        folder,
        source,
    )
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(tmp_path_factory.mktemp("wheel"), CHECKOUT)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_train_and_replay_work_and_keep_to_themselves(tmp_path, wheel, source):
    if source == "git":
        if not (CHECKOUT / ".git").exists():
            pytest.skip("this copy is not a git checkout")
        wheel = build(tmp_path, f"git+{CHECKOUT.as_uri()}")
    kinwatch = install(tmp_path / "env", wheel, "training")
    day = write_csv(ordinary_life(200, START_S), tmp_path / "day.csv")
    shaken = write_csv(recorded(Body().walk(10), Body().shake(10)), tmp_path / "shaken.csv")
    traced, out = Traced(tmp_path), tmp_path / "out"
    out.mkdir()
    bundle = out / "own.kinwatch"
    traced.run(kinwatch, "train", day, "--out", bundle)
    said = traced.run(kinwatch, "replay", shaken, "--model", bundle, "--json", "--trace", out / "trace.csv")
    assert json.loads(said.splitlines()[0])["kind"] == "abnormal_motion"
    assert traced.addresses == set()
    assert traced.written_outside(out) == []


def test_the_bare_install_watches_and_says_what_training_needs(tmp_path, wheel, listener, make_daemon):
    kinwatch = install(tmp_path / "env", wheel)
    site = {path.name for path in tmp_path.glob("env/lib/*/site-packages/*")}
    assert site & {"numpy", "scipy", "sklearn", "polars", "pandas", "numba"} == {"numpy"}

    refused = subprocess.run(
        [kinwatch, "train", "a.csv", "--out", "b"], capture_output=True, text=True, check=False
    )
    assert refused.returncode == 2
    assert 'pip install ".[training]"' in refused.stderr

    daemon = make_daemon(
        '[[residents]]\nid = "flat"\nwearables = [{ name = "pendant", topic = "wearables/flat" }]'
    )
    with subprocess.Popen([kinwatch, "run", "--config", daemon.config], cwd=tmp_path) as process:
        try:
            listener.wait_for("kinwatch/gateway/test/status", lambda heard: heard.payload == b"online")
            for payload in payloads(recorded(Body().walk(10), Body().shake(10))):
                listener.publish("wearables/flat", payload)
            listener.wait_for_alarm(kind="abnormal_motion", state="raised")
        finally:
            process.terminate()
    assert process.returncode == 0
