import numpy as np
import pytest

from kinwatch.text.language import ENGLISH
from support.lived_home import PENDANT, LivedHome


def lie_flat(home, minutes, sensor="kitchen"):
    for _ in range(minutes // 5):
        if sensor:
            home.trigger(sensor)
        home.wear(np.tile([0.0, 0.0, 1.0], (5 * 60 * 50, 1)))


def test_a_wearable_that_lies_flat_in_an_active_house_is_not_worn_after_an_hour():
    home = LivedHome("2026-01-12 12:00", wearables=[PENDANT])
    lie_flat(home, 90)
    ((kind, severity, reason),) = [
        (alarm.kind, alarm.severity, ENGLISH.say(alarm.reason)) for alarm in home.changes
    ]
    assert (kind, severity, "activity in the house" in reason) == ("not_worn", "maintenance", True)
    assert "12 13:00" <= home.times("not_worn")[0] <= "12 13:15"


@pytest.mark.parametrize(
    ("start", "pets", "active_min"),
    [("01:00", False, 90), ("12:00", True, 90), ("12:00", False, 45)],
    ids=["an undeclared cat at night", "a declared cat", "one visit"],
)
def test_a_sleeper_is_not_taken_for_a_table(start, pets, active_min):
    home = LivedHome(f"2026-01-12 {start}", wearables=[PENDANT], pets=pets)
    lie_flat(home, active_min)
    lie_flat(home, 90 - active_min, sensor=None)
    assert home.alarms("not_worn") == []
