"""Real recordings through real Mosquitto and the real daemon, with the smallest config."""

import pytest

from kinwatch.storage.model_library import ModelLibrary
from kinwatch_training.datasets.wearables import join_trials, load_people
from kinwatch_training.replay import replay_wearable
from support.mosquitto import wait_until
from support.motion import payloads

CONFIG = """
[[residents]]
id = "flat"

[[residents.wearables]]
name = "pendant"
topic = "wearables/flat"
position = "{position}"
"""


def story(changes):
    """Without what only replay's carer does: live, a fall waits for a person."""
    return [(kind, state) for kind, state in changes if (kind, state) != ("fall", "resolved")]


@pytest.mark.parametrize(("data_set", "position", "batch"), [("sisfall", "waist", 50), ("weda", "wrist", 13)])
def test_a_real_recording_gives_the_alarms_of_its_replay(
    data_dir, listener, make_daemon, data_set, position, batch
):
    trials = load_people(data_dir, data_set)[0].trials[:14]
    models = ModelLibrary().starter(position).bundle.models
    # Replay lets time pass at the end. Live, it is the start of one more trial that shows that it has.
    replayed = replay_wearable(join_trials(trials[:-1]), models, position).alarms
    expected = story((alarm.kind, alarm.state) for alarm in replayed)
    assert {("fall", "raised"), ("abnormal_motion", "raised"), ("abnormal_motion", "resolved")} <= set(
        expected
    )

    make_daemon(CONFIG.format(position=position)).start()
    for payload in [
        *payloads(join_trials(trials[:-1]), batch),
        *list(payloads(trials[-1].recording, 10))[:2],
    ]:
        listener.publish("wearables/flat", payload)
    listener.publish("wearables/flat", b"the end")
    listener.wait_for("kinwatch/flat/state", lambda heard: heard.json["dropped_messages"] == 1)

    def live():
        return story((alarm["kind"], alarm["state"]) for alarm in listener.alarms())

    wait_until(lambda: len(live()) >= len(expected), lambda: f"{expected}, not {live()}")
    assert live() == expected


def test_a_fall_after_the_broker_has_restarted_is_raised_though_the_stream_dies(
    data_dir, mosquitto, listener, make_daemon
):
    daemon = make_daemon(CONFIG.format(position="waist") + "fall_prompt_s = 5\n").start()
    since = len(listener.heard), len(daemon.log)
    mosquitto.restart()
    daemon.wait_for_log("Connected to the broker", since[1])

    fall = next(trial for trial in load_people(data_dir, "sisfall")[1].trials if trial.label == "fall")
    for payload in payloads(fall.recording):
        listener.publish("wearables/flat", payload)
    raised = listener.wait_for_alarm(kind="fall", state="raised", since=since[0])
    assert raised["severity"] == "emergency"
    assert [alarm["state"] for alarm in listener.alarms(id=raised["id"])] == ["suspected", "raised"]
