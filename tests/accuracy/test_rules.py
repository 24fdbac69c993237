"""The rules that are on by default, in real homes."""

from kinwatch.domain.time import DAY_S
from kinwatch_training.datasets.homes import TIMEZONE, load_homes
from kinwatch_training.replay import replay_home


def test_out_too_long_is_rare_in_real_homes(data_dir):
    recordings = [home.recording for home in load_homes(data_dir, "tihm")[::9]]
    alarms = [alarm for each in recordings for alarm in replay_home(each, {}, TIMEZONE).alarms]
    weeks = sum(each.times_s[-1] - each.times_s[0] for each in recordings) / (7 * DAY_S)
    assert sum((alarm.kind, alarm.state) == ("rule", "raised") for alarm in alarms) / weeks < 0.25
