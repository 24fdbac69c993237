"""Recorded falls as WitMotion's frames, with noise, on a pseudo-terminal."""

import asyncio
import subprocess

import numpy as np

from kinwatch.storage.model_library import ModelLibrary
from kinwatch_training.datasets.wearables import load_people
from kinwatch_training.recordings import WearableRecording
from kinwatch_training.replay import replay_wearable
from support.daemon import KINWATCH
from support.mosquitto import PATIENCE_S, wait_until
from support.virtual_time import run
from support.wearable_frames import noisy_serial

CONFIG = """
[[residents]]
id = "ann"

[[residents.wearables]]
name = "pendant"
topic = "wearables/ann"
position = "waist"
fall_prompt_s = 5

[[bridge.devices]]
driver = "witmotion"
serial = "{port}"
topic = "wearables/ann"
"""


def test_a_fall_goes_through_the_bridge_and_mosquitto_to_the_daemon(
    data_dir, adapter, mosquitto, make_daemon, request
):
    """The line gives the recording all at once, as after a stall; the next test keeps to its pace."""
    listener = mosquitto.listen("#")
    daemon = make_daemon(CONFIG.format(port=adapter.path)).start(wait=False)
    bridge = subprocess.Popen([*KINWATCH, "bridge", "--config", daemon.config])
    request.addfinalizer(bridge.wait)
    request.addfinalizer(bridge.kill)
    fall = next(trial for trial in load_people(data_dir, "sisfall")[1].trials if trial.label == "fall")
    frames = list(noisy_serial(fall.recording.accel_g, seed=0))
    daemon.wait_for_log("Connected to the broker")
    listener.wait_for("wearables/ann/status")

    # Opening a port empties it, so the sensor repeats itself until the bridge has answered.
    wait_until(lambda: adapter.write(frames[0]) and adapter.read(), "the bridge's first command")
    unsent = bytearray(b"".join(frames))

    def is_sent():
        del unsent[: adapter.write(unsent)]
        return not unsent

    wait_until(is_sent, "room on the line")

    raised = listener.wait_for_alarm(kind="fall", state="raised")
    assert (raised["severity"], raised["sensor"]) == ("emergency", "pendant")
    bridge.terminate()
    assert bridge.wait(PATIENCE_S) == 0


def test_the_bridge_changes_no_verdict(data_dir, adapter, start_relay):
    models = ModelLibrary().starter("waist").bundle.models
    trials = load_people(data_dir, "sisfall")[1].trials[:10]

    async def bridged(trial, seed):
        relay = start_relay(driver="witmotion", serial=str(adapter.path))
        for frame in noisy_serial(trial.recording.accel_g, seed):
            await asyncio.sleep(0.02)
            adapter.write(frame)
        await asyncio.sleep(0.1)
        await relay.end()
        return WearableRecording(relay.times_s, relay.accel_g)

    def is_fall(recording):
        alarms = replay_wearable(recording, models, "waist").alarms
        return any((alarm.kind, alarm.state) == ("fall", "raised") for alarm in alarms)

    direct = [is_fall(trial.recording) for trial in trials]
    assert 0 < np.sum(direct) < len(trials)
    assert [is_fall(run(bridged(trial, seed))) for seed, trial in enumerate(trials)] == direct
