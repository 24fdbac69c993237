import json
import os
import subprocess

import dask
import polars as pl
import pytest
from distributed import LocalCluster

from kinwatch.config.file import parse_config
from kinwatch.errors import InputError
from kinwatch.storage.model_library import read_bundle
from kinwatch_training.commands.train import Job
from kinwatch_training.commands.train_many import find_residents, train_folder
from kinwatch_training.workers import on_cluster, on_cores
from support.daemon import KINWATCH
from support.simulated_home import simulated_home

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many") / "homes"
    (folder / "bob").mkdir(parents=True)
    simulated_home(8, seed=1, busy=0.3).write_csv(folder / "ann.csv")
    bob = simulated_home(8, seed=2).sample(90, seed=0).sort("time")  # too few events for a routine
    bob[:45].write_csv(folder / "bob/first.csv")
    bob[45:].write_parquet(folder / "bob/second.parquet")
    (folder / "=cut.csv").write_text("time,sensor,val")
    return folder


@pytest.fixture(scope="module")
def run_on_cores(homes):
    command = [*KINWATCH, "train-many", homes, "--out", homes.parent / "cores", "--jobs", "1"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_one_residents_bad_file_does_not_stop_the_rest(homes, run_on_cores):
    out = homes.parent / "cores"
    assert run_on_cores.returncode == 1, run_on_cores.stderr
    assert "[3/3]" in run_on_cores.stderr
    assert "Failed: =cut: " in run_on_cores.stdout
    assert "Trained 2 of 3 residents" in run_on_cores.stdout
    assert pl.read_csv(out / "summary.csv").select("resident", "result").rows() == [
        ("'=cut", "failed"),
        ("ann", "trained"),
        ("bob", "trained"),
    ]
    ann, bob = (read_bundle(out / f"{name}.kinwatch") for name in ("ann", "bob"))
    assert (set(ann.bundle.parts), set(bob.bundle.parts)) == ({"inactivity", "routine"}, {"inactivity"})
    assert "No routine part: " in pl.read_csv(out / "summary.csv")["notes"][2]


def test_a_dask_cluster_gives_the_same_bundles(homes, run_on_cores, tmp_path):
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **LOOPBACK) as cluster:
        assert not train_folder(
            homes, tmp_path, None, None, 0, at_once=None, scheduler=cluster.scheduler_address
        )
        assert cluster.workers[0].state.executed_count >= 3
    for name in ("ann.kinwatch", "bob.kinwatch"):
        assert (tmp_path / name).read_bytes() == (homes.parent / "cores" / name).read_bytes()


def test_a_job_that_kills_its_process_costs_only_itself():
    results = on_cores(lambda job: os._exit(1) if job == 1 else -job, range(4), 2)
    assert sorted(results) == [(0, 0), (1, None), (2, -2), (3, -3)]


def test_a_job_that_kills_its_dask_worker_costs_only_itself():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster,
    ):
        results = on_cluster(
            lambda job: os._exit(1) if job == 1 else -job, range(3), 1, cluster.scheduler_address
        )
        assert list(results) == [(0, 0), (1, None), (2, -2)]


def test_the_roster_joins_a_residents_files_and_passes_over_what_is_no_recording(tmp_path):
    for name in ("ann.csv", "ann.parquet", "bob.xlsx", ".DS_Store", "Thumbs.db", "site.toml"):
        (tmp_path / name).touch()
    for name in ("out", "empty"):
        (tmp_path / name).mkdir()
    jobs = {entry.name: entry.job for entry in find_residents(tmp_path, tmp_path / "out", Job(()))}
    assert list(jobs) == ["ann", "bob", "empty"]
    assert [path.name for path in jobs["ann"].files] == ["ann.csv", "ann.parquet"]
    assert "it is empty" in jobs["empty"]

    text = '[[residents]]\nid = "ann"\npets = true\nwearables = [{ name = "w", topic = "w" }]'
    ann, bob, _ = find_residents(
        tmp_path, tmp_path / "out", Job((), config=parse_config(text, tmp_path / "c.toml"))
    )
    assert ann.job.config.residents[0].pets
    assert "no resident 'bob'" in bob.job
    with pytest.raises(InputError, match="it holds the recordings"):
        find_residents(tmp_path, tmp_path, Job(()))


def test_exports_with_the_same_ids_stay_apart_and_a_damaged_one_costs_only_itself(tmp_path):
    residents = [{"id": who, "sensors": [{"name": "hall", "kind": "motion"}]} for who in ("ann", "new")]
    manifest = json.dumps(
        {"format": 1, "time": "2026-03-02T09:00:00Z", "timezone": None, "residents": residents}
    )
    for name, text in {"one": manifest, "two": manifest, "torn": manifest[:30]}.items():
        (tmp_path / name / "ann").mkdir(parents=True)
        (tmp_path / name / "alarms.jsonl").touch()
        (tmp_path / name / "export.json").write_text(text)
    jobs = {entry.name: entry.job for entry in find_residents(tmp_path, tmp_path / "out", Job(()))}
    assert list(jobs) == ["one/ann", "one/new", "torn", "two/ann", "two/new"]
    assert jobs["two/ann"].files == [tmp_path / "two/ann"]
    assert "no recording" in jobs["one/new"]
    assert "export again" in jobs["torn"]
    assert [entry.name for entry in find_residents(tmp_path / "one", tmp_path / "out", Job(()))] == [
        "ann",
        "new",
    ]
