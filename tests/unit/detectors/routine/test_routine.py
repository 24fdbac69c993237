import numpy as np
import pytest
from msgspec.structs import replace

from kinwatch.config import Resident, Sensor
from kinwatch.detectors.routine.model import Events
from kinwatch.models.part import ResidentModels
from kinwatch.storage.bundle import Bundle, pack_bundle, unpack_bundle
from kinwatch.storage.model_library import unknown_sensors
from kinwatch.text.language import ENGLISH
from kinwatch_training.fitting.fitted import TooLittleDataError
from kinwatch_training.replay import replay_home
from kinwatch_training.routine.personal import fit_routine
from support.lived_home import LONDON, LivedHome, config_of
from support.routines import NAMES, SENSORS, bout, moment_s, notices, ordinary_days, recorded


@pytest.fixture(scope="module")
def part():
    return fit_routine(recorded(ordinary_days(range(14))), LONDON).part


@pytest.fixture(scope="module")
def models(part):
    return unpack_bundle(pack_bundle(Bundle(None, {"routine": part}))).home_models


def replayed(events, models, sensors=SENSORS):
    return replay_home(recorded(events, sensors), models, "Europe/London")


def restless(day):
    return bout(day, 2, 45, "kitchen", "fridge", "hall", every_min=1)


def test_a_restless_night_is_one_notice_that_says_what_is_usual(models):
    alarms = replayed(ordinary_days(range(14, 21)) + restless(18), models).alarms
    raised, resolved = [alarm for alarm in alarms if alarm.kind == "abnormal_routine"]
    assert (raised.severity, raised.location, resolved.state) == ("notice", "kitchen", "resolved")
    assert moment_s(18, 2) < raised.wall_s < moment_s(18, 3)
    assert "in the kitchen" in ENGLISH.say(raised.reason)
    assert "at that time of day it seldom is" in ENGLISH.say(raised.reason)


def test_a_new_habit_is_told_of_once(models):
    nights = [event for day in range(15, 21) for event in restless(day)]
    assert len(notices(replayed(ordinary_days(range(14, 21)) + nights, models).alarms)) == 1


def test_each_event_has_a_row_that_does_not_depend_on_the_batch(models):
    model, recording = models["routine"], recorded(ordinary_days(range(14, 17)) + restless(15))
    hours = (recording.times_s // 3600 % 24).astype(int)  # London is on UTC in early March
    numbers = np.array([model.numbers(sensor) for sensor in SENSORS])[recording.sensor_index]
    at_once = model.score(Events(recording.times_s, hours, *numbers.T), np.arange(len(hours)))
    rows = np.array(replay_home(recording, models, "Europe/London").trace.routine_rows)
    assert rows[:, 0].tolist() == recording.times_s.tolist()
    assert rows[:, 1] == pytest.approx(at_once, abs=1e-3)


def test_a_sensor_put_up_after_training_is_scored_as_rare_and_raises_nothing(models):
    attic = Sensor(name="attic", kind="motion", room="attic", topic="attic")
    result = replayed(bout(14, 14, 60, "attic") + bout(15, 14, 60, "hall"), models, (*SENSORS, attic))
    new, known = np.array(result.trace.routine_rows)[:, 1].reshape(2, -1)
    assert (new > known).all()
    assert all(alarm.wall_s > moment_s(15, 0) for alarm in notices(result.alarms))


@pytest.mark.parametrize(("mode", "count"), [("home", 1), ("visitor", 0)])
def test_events_outlast_a_restart_and_a_visitor_is_not_the_resident(models, mode, count):
    home = LivedHome("2026-03-20 02:00", ResidentModels(home=models), sensors=NAMES)
    home.set_mode(mode, hours=0.25)
    home.potter(14, every_min=0.5)
    home.restart(sensors=NAMES[1:])
    home.wait(30)
    assert len(notices(home.changes)) == count


def test_the_same_seed_gives_the_same_bundle_whether_or_not_sensors_say_off(part):
    events = ordinary_days(range(14))
    both = recorded(events + [(time_s + 1, name) for time_s, name in events])
    both.active[:] = np.isin(both.times_s, [time_s for time_s, _ in events])
    again = fit_routine(both, LONDON).part
    assert pack_bundle(Bundle(None, {"routine": again})) == pack_bundle(Bundle(None, {"routine": part}))


@pytest.mark.parametrize("sensors", [NAMES, ["red_button"]])
def test_too_little_data_says_what_is_needed(sensors):
    events = bout(0, 8, 600, sensors[0])
    with pytest.raises(TooLittleDataError, match="3 days"):
        fit_routine(recorded(events, config_of(sensors).residents[0].sensors), LONDON)


def test_renaming_the_rooms_changes_no_score(models):
    events = ordinary_days(range(14, 16))
    renamed = tuple(replace(sensor, room=f"new {sensor.room}") for sensor in SENSORS)
    assert replayed(events, models, renamed).trace.routine_rows == replayed(events, models).trace.routine_rows


def test_a_renamed_sensor_is_pointed_out(models):
    def warning(sensors):
        return unknown_sensors(Resident(id="ann", sensors=sensors), ResidentModels(home=models))

    assert warning(SENSORS) is None
    assert "knows nothing of larder," in warning((*SENSORS[1:], replace(SENSORS[0], name="larder")))
