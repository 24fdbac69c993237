"""What the daemon records, within which bounds, and what is left of it after a mishap."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kinwatch.commands.export_motion import write_motion
from kinwatch.domain.arrays import Samples
from kinwatch.domain.readings import Motion
from kinwatch.domain.time import DAY_S, HOUR_S
from kinwatch.engine.activity_log import ActivityLog, LogSegment, SampleRun
from kinwatch.storage.archive import Archive, MotionChunk
from kinwatch_training.simulator.body import Body
from support.buttons import PENDANT, button_home, press
from support.commands import call, done, listed, read_table
from support.in_process_home import MORNING_S, PIRS, InProcessHome
from support.lived_home import PENDANT as PENDANT_TABLE
from support.lived_home import LivedHome, wall_s
from support.mosquitto import wait_until

NOISE_G = np.random.default_rng(0).normal(size=(45_000, 3)).astype(np.float32)


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@given(arrays(np.float32, (50, 3), elements=st.floats(-400, 400, width=32)))
def test_motion_comes_back_to_half_a_thousandth_of_a_g_up_to_32(accel_g):
    strip = MotionChunk.of(SampleRun("pendant", 0.0, [accel_g]), LogSegment())
    assert np.abs(strip.accel_g - accel_g.clip(-32.767, 32.767)).max() < 0.000503


def test_by_default_events_are_recorded_but_no_motion_and_nothing_of_a_private_resident(tmp_path, mosquitto):
    config = button_home() + PIRS + PENDANT + button_home("bob", keys="private = true")
    with InProcessHome(tmp_path, mosquitto, config) as home:
        home.trigger("kitchen")
        home.wear(Body().walk(20))
        press(home.listener, resident="bob")
    assert files_under(home.files.state_dir / "recordings") == ["ann/20260302.pages"]
    assert b"kitchen" in (home.files.state_dir / "recordings/ann/20260302.pages").read_bytes()


def test_downtime_and_a_lost_broker_are_periods_and_a_torn_page_spoils_no_other(tmp_path, mosquitto):
    home = InProcessHome(tmp_path, mosquitto, button_home() + PIRS)
    with home:
        home.trigger("hall")
        home.advance(60)
    with (home.files.state_dir / "recordings/ann/20260302.pages").open("ab") as file:
        file.write(b'\n{"start_wall_s":17724\0\0\xff')
    home.elapsed_s += HOUR_S
    with home:
        home.trigger("kitchen")
        home.advance(60)
        mosquitto.stop()
        wait_until(lambda: not listed(home.files, "status")["connected"], "the loss to be noticed")
        listed(home.files, "status")  # by now the turn that noticed it is over
        home.elapsed_s += 120
        assert "Skipped 1 damaged piece" in done(call(home.files, "export", "--out", tmp_path / "out"))
    assert [row["sensor"] for row in read_table(tmp_path / "out/ann/home.csv")][::2] == ["hall", "kitchen"]
    periods = [
        (row["start"][11:16], row["end"][11:16], row["kind"], row["source"])
        for row in read_table(tmp_path / "out/ann/spells.csv")
    ]
    assert ("08:01", "09:01", "down", "") in periods
    assert ("09:02", "09:04", "blind", "broker") in periods


def test_a_folder_that_cannot_be_written_is_reported_and_delays_no_alarm(tmp_path, mosquitto):
    home = InProcessHome(tmp_path, mosquitto, button_home() + PIRS)
    home.files.state_dir.mkdir()
    (home.files.state_dir / "recordings").touch()
    with home:
        assert "may be missing" in done(call(home.files, "export", "--out", tmp_path / "first"))
        assert "CANNOT RECORD" in done(call(home.files, "status"))
        press(home.listener)
        (home.files.state_dir / "recordings").unlink()
        done(call(home.files, "export", "--out", tmp_path / "second"))
        assert listed(home.files, "status")["recording_trouble"] is None


def test_the_daemon_keeps_to_the_cap_at_the_cost_of_the_oldest_motion(tmp_path, mosquitto):
    archive = Archive(tmp_path / "state")
    for days_ago in (401, 7, 6, 5, 4, 3, 2, 1):
        page = LogSegment(MORNING_S - days_ago * DAY_S, 900.0)
        archive.add_segment("bob", page)
        archive.add_motion("bob", page, [SampleRun("watch", 0.0, [NOISE_G])])
    with InProcessHome(tmp_path, mosquitto, "recordings_max_mb = 1\n" + button_home() + PIRS):
        pass
    assert sum(path.stat().st_size for path in archive.folder.glob("*/*")) <= 1e6
    # Each has 220 kB, and four fit in nine tenths of the cap.
    assert [(MORNING_S - each.start_wall_s) / DAY_S for each in archive.chunks("bob")] == [4, 3, 2, 1]
    ages_days = [(MORNING_S - each.start_wall_s) / DAY_S for each in archive.segments("bob")]
    assert ages_days == [
        7,
        6,
        5,
        4,
        3,
        2,
        1,
    ]


def test_one_who_has_left_the_config_can_be_exported_and_erased(tmp_path, mosquitto):
    files = InProcessHome(tmp_path, mosquitto, button_home()).files
    archive, page = (
        Archive(files.state_dir),
        LogSegment(MORNING_S, 900.0, [(1.0, "bed", True)], {"bed": ("bed", None)}),
    )
    for resident in ("ann", "bob"):
        archive.add_segment(resident, page)
        archive.add_motion(resident, page, [SampleRun("../Bob's watch", 0.0, [NOISE_G[:100]])])
    (files.state_dir / "models/bob").mkdir(parents=True)
    (files.state_dir / "models/bob/1.kinwatch").touch()
    (files.state_dir / "models/the owner's own.txt").touch()

    done(call(files, "export", "--resident", "bob", "--out", tmp_path / "out"))
    (bob,) = json.loads((tmp_path / "out/export.json").read_text())["residents"]
    (motion,) = (tmp_path / "out" / bob["wearables"][0]["folder"]).iterdir()
    assert motion.resolve().parents[1] == tmp_path / "out/bob/motion"
    assert [path for path in (tmp_path / "out").rglob("*") if path.stat().st_mode & 0o077] == []
    done(call(files, "export", "--days", 0.001, "--out", tmp_path / "recent"))
    assert files_under(tmp_path / "recent") == ["alarms.csv", "alarms.jsonl", "export.json"]

    done(call(files, "erase", "--resident", "bob", "--yes"))
    assert {path.split("/")[1] for path in files_under(files.state_dir)} == {"ann", "the owner's own.txt"}
    done(call(files, "erase", "--yes"))
    assert files_under(files.state_dir) == ["models/the owner's own.txt"]


def test_a_page_is_dated_by_the_clock_as_it_was_set_after_the_boot():
    home = LivedHome("2026-01-01 03:00")
    notebook = ActivityLog(home.config.residents[0], home.engine.now)
    home.engine.log_activity("ann", notebook)
    home.trigger("kitchen")
    home.wait(2)
    home.set_clock("2026-01-12 12:02")
    home.step()
    page, _ = notebook.turn(home.engine.now)
    assert [page.start_wall_s + at_s for at_s, _, _ in page.events] == [wall_s("2026-01-12 12:00")]


def test_exported_motion_is_split_by_the_hour_and_never_goes_back(tmp_path):
    starts_s = (HOUR_S - 15, HOUR_S - 4.99, HOUR_S, HOUR_S + 20)  # a seam, an overlap and a gap
    write_motion(
        [
            MotionChunk.of(SampleRun("watch", at_s, [NOISE_G[:500]]), LogSegment(MORNING_S))
            for at_s in starts_s
        ],
        tmp_path,
    )
    before, after = (
        np.loadtxt(path, delimiter=",", skiprows=1)[:, 0] for path in sorted(tmp_path.glob("*/*"))
    )
    assert (len(before), len(after)) == (750, 1000)
    assert set(np.diff([*before, *after]).round(3).tolist()) == {0.02, 10.02}


def test_a_periodic_save_does_not_carry_the_learned_silences():
    home = LivedHome()
    home.potter(2 * 24 * 60, every_min=45)
    home.trigger("hall")
    before = home.engine.save_resident("ann")["inactivity"]
    home.potter(3, every_min=1)
    after = home.engine.save_resident("ann")["inactivity"]
    assert after.bulk == before.bulk
    assert after.state != before.state
    assert len(after.state) < 1000 < len(after.bulk)


def test_a_backlog_of_motion_keeps_its_own_times():
    home = LivedHome(wearables=[PENDANT_TABLE], record_motion=True)
    notebook = ActivityLog(home.config.residents[0], home.engine.now)
    home.engine.log_activity("ann", notebook)
    for batch in range(30):
        home.wait({0: 1 / 6, 1: 29 / 6}.get(batch, 0))  # the first comes in time, and the rest all at once
        times_s = 10 * batch + np.arange(500) / 50
        home.step(Motion("ann", "pendant", Samples(times_s, Body().walk(10), 50.0)))
    _, (run,) = notebook.turn(home.engine.now)
    assert (round(run.start_s), len(run.hops_g)) == (0, 300)
