"""A made-up walk, and ways to write it down."""

from datetime import UTC

import numpy as np
import pytest

from kinwatch.errors import InputError
from kinwatch_training.readers.files import read_recording

START_S = 1_774_000_000.0  # 2026-03-20 09:46:40 UTC


def walk(seconds=12.0, rate_hz=50.0, start_s=START_S, seed=0):
    """Times, and acceleration in g to four decimals."""
    elapsed_s = np.arange(round(seconds * rate_hz)) / rate_hz
    steps = 0.3 * np.sin(2 * np.pi * 1.8 * elapsed_s[:, None] + [0, 1, 2])
    noise = np.random.default_rng(seed).normal(0, 0.01, steps.shape)
    return start_s + elapsed_s, (steps + noise + [0, -0.6, 0.8]).round(4)


def csv_text(times, accel, header="time,x,y,z"):
    rows = (",".join(map(str, [time, *sample])) for time, sample in zip(times, accel, strict=True))
    return "\n".join([header, *rows]) + "\n"


def read_text(folder, text, zone=UTC):
    path = folder / "walk.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_recording(path, zone)


def refusal(read, *arguments):
    """The message, which must be one line with a remedy after the cause."""
    with pytest.raises(InputError) as caught:
        read(*arguments)
    message = str(caught.value)
    assert "\n" not in message
    assert "; " in message
    return message


def assert_holds(recording, times_s, accel_g, within_s=1e-5):
    np.testing.assert_allclose(recording.times_s, times_s, rtol=0, atol=within_s)
    np.testing.assert_allclose(recording.accel_g, accel_g, rtol=0, atol=1e-5)
    assert recording.accel_g.dtype == np.float32
