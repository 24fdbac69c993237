"""Simulated motion in the forms that the engine, the broker and the commands take."""

from itertools import pairwise

import numpy as np
import polars as pl

from kinwatch_training.recordings import WearableRecording

START_S = 1_772_435_600.0


def recorded(*pieces_g, start_s=START_S):
    accel_g = np.concatenate(pieces_g).astype(np.float32)
    return WearableRecording(start_s + np.arange(len(accel_g)) / 50, accel_g)


def payloads(recording, batch=50):
    """Messages in kinwatch's own format."""
    for stretch in recording.between_gaps():
        for start, stop in pairwise(range(0, len(stretch.times_s) + batch, batch)):
            accel = stretch.accel_g[start:stop].tolist()
            yield {
                "time": float(stretch.times_s[start]),
                "rate_hz": round(stretch.rate_hz, 2),
                "accel": accel,
            }


def write_csv(recording, path):
    x, y, z = recording.accel_g.T
    labels = recording.labels.throughout(recording.times_s, recording.times_s)
    pl.DataFrame({"time": recording.times_s, "x": x, "y": y, "z": z, "label": labels}).write_csv(path)
    return path
