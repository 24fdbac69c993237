"""What wearables put on the wire, written from their makers' descriptions and not from the decoders."""

import struct

import numpy as np


def witmotion_counts(accel_g):
    return [int(np.clip(round(value * 2048), -32768, 32767)) for value in accel_g]


def witmotion_serial(counts, kind=0x51):
    body = struct.pack("<BB4h", 0x55, kind, *counts, 2500)
    return body + bytes([sum(body) & 0xFF])


def witmotion_ble(counts, others=(0,) * 6):
    return struct.pack("<BB9h", 0x55, 0x61, *counts, *others)


def witmotion_battery(centivolts):
    return struct.pack("<BBHH14x", 0x55, 0x71, 0x64, centivolts)


def polar_deltas(time_ns, samples_mg, block=8):
    """Frame type 0x81, with each block as narrow as its differences allow."""
    frame = struct.pack("<BQB3h", 2, time_ns, 0x81, *samples_mg[0])
    deltas = np.diff(np.array(samples_mg), axis=0)
    for start in range(0, len(deltas), block):
        values = deltas[start : start + block].ravel().tolist()
        width = max(value.bit_length() for value in values) + 1
        bits = [value >> at & 1 for value in values for at in range(width)]
        frame += bytes([width, len(values) // 3]) + np.packbits(bits, bitorder="little").tobytes()
    return frame


def noisy_serial(accel_g, seed):
    """For each sample, its frame among other kinds, stray bytes and cut frames. One in 100 is corrupt."""
    rng = np.random.default_rng(seed)
    for sample in accel_g:
        frame = bytearray(witmotion_serial(witmotion_counts(sample)))
        if rng.random() < 0.01:
            frame[rng.integers(11)] ^= 1 << rng.integers(8)
        other = witmotion_serial(rng.integers(-3000, 3000, 3), kind=0x52)
        noise = (b"", other, rng.bytes(rng.integers(1, 12)), bytes(frame[: rng.integers(1, 10)]))
        yield noise[rng.choice(4, p=(0.5, 0.4, 0.05, 0.05))] + frame
