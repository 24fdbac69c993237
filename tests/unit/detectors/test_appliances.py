"""A thermostat is not a person, whatever its period. Someone who makes tea is."""

import random

import pytest

from support.hubs import HubHome, Zigbee2Mqtt, sensor_table

HUB = Zigbee2Mqtt()


def kitchen(*, is_watched, **resident):
    motion = sensor_table(HUB, "hall") | {"room": "kettle" if is_watched else "hall"}
    home = HubHome(HUB, ("kettle",), sensors=[motion], **resident)
    for name in ("kettle", "hall"):
        home.state(name, False, retained=True)
    return home


def pass_by(home):
    for on in (True, False):
        home.state("hall", on)
        home.wait(1)


def use(home, after_min):
    """Whether it counts as activity."""
    home.wait(after_min)
    home.state("kettle", True)
    counts = home.last_activity_s == home.now.wall_s
    home.wait(3)
    home.state("kettle", False)
    return counts


@pytest.mark.parametrize(
    ("pause_min", "is_watched", "believed"),
    [
        (11, True, 1),
        (40, True, 1),
        (100, True, 1),
        (11, False, 2),
        (40, False, 2),
        (100, False, 3),
        (300, True, 3),
    ],
)
def test_a_thermostat_counts_only_until_its_rhythm_shows(pause_min, is_watched, believed):
    home, rng = kitchen(is_watched=is_watched), random.Random(pause_min)
    counted = [use(home, pause_min * rng.uniform(0.92, 1.08)) for _ in range(12)]
    assert counted == [True] * believed + [False] * (12 - believed)


def test_a_fridge_that_was_already_cycling_delays_nothing_after_a_collapse_or_a_restart():
    home = kitchen(is_watched=False)
    for _ in range(4):
        use(home, 150)
        pass_by(home)
    home.restart()
    assert not any(use(home, 150) for _ in range(4))


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_heater_with_long_uneven_pauses_stops_counting_until_someone_is_seen(is_watched):
    home = kitchen(is_watched=is_watched)
    for _ in range(2):
        pass_by(home)
        assert [use(home, 60 * hours) for hours in (2.5, 5, 3, 7, 2.2, 4)][3:] == [False] * 3
    pass_by(home)
    assert use(home, 400)


def test_a_cat_does_not_vouch_for_an_oven():
    home, counted = kitchen(is_watched=True, pets=True), []
    for _ in range(6):
        pass_by(home)
        counted.append(use(home, 9))
    assert counted == [True, True] + [False] * 4


@pytest.mark.parametrize("is_watched", [True, False])
def test_someone_who_is_about_may_boil_the_kettle_like_clockwork(is_watched):
    home = kitchen(is_watched=is_watched)
    for _ in range(8):
        home.wait(30)
        pass_by(home)
        assert use(home, 1)


@pytest.mark.parametrize("is_watched", [True, False])
def test_tea_at_the_same_uneven_hours_each_day_needs_no_other_sensor(is_watched):
    home = kitchen(is_watched=is_watched)
    assert all(use(home, 60 * hours) for hours in (12, 2.5, 4, 2.5, 3) * 2)
