from support.daemon import KINWATCH
from support.tracing import Traced


def test_the_demo_shows_each_kind_of_alarm_and_keeps_to_itself(tmp_path):
    traced = Traced(tmp_path)
    output = traced.run(*KINWATCH, "demo")
    shown = ["activity: sitting", "abnormal_motion raised", "fall cancelled", "fall raised", "fall resolved"]
    places = [output.index(words) for words in [*shown, "wearer_changed raised", "inactivity raised"]]
    assert places == sorted(places)
    assert {host for host, _ in traced.addresses} == {"127.0.0.1"}
    assert traced.written_outside() == []
    assert list(traced.temporary.iterdir()) == []
