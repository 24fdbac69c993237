"""A resident's raw motion as wearable recordings, one for each hour."""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

import numpy as np

from kinwatch.domain.arrays import Floats
from kinwatch.domain.time import HOUR_S
from kinwatch.motion.windows import RATE_HZ
from kinwatch.storage.archive import MotionChunk
from kinwatch.storage.export_format import create

_JOIN_S = 0.25  # a chunk that begins this near the end of the last one is taken to continue it
_MIN_SAMPLES = 2  # in a file, since a reader needs two to find the rate


def folder_name(wearable: str) -> str:
    """A name may hold anything, and some disks do not tell capitals from small letters."""
    plain = re.sub(r"[^a-z0-9_]+", "-", wearable.lower())[:40]
    return (
        wearable
        if plain == wearable and plain[0] != "-"
        else f"{plain.strip('-')}~{zlib.crc32(wearable.encode()):08x}"
    )


class _HourlyFiles:
    """Writes one wearable's files. Their times never go back, even if the wall clock did."""

    def __init__(self) -> None:
        self.next_s = -math.inf
        self._hour: float | None = None
        self._file: TextIO | None = None

    def add(self, chunk: MotionChunk, folder: Path) -> int:
        """Returns how many samples it has written."""
        accel_g = chunk.accel_g
        start_s = self.next_s if abs(chunk.start_wall_s - self.next_s) < _JOIN_S else chunk.start_wall_s
        rows = np.column_stack([start_s + np.arange(len(accel_g)) / RATE_HZ, accel_g])
        rows = rows[rows[:, 0] > self.next_s - 0.5 / RATE_HZ]
        hours, written = rows[:, 0] // HOUR_S, 0
        for hour in np.unique(hours).tolist():
            written += self._write(rows[hours == hour], hour, folder)
        self.next_s = max(self.next_s, start_s + len(accel_g) / RATE_HZ)
        return written

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, rows: Floats, hour: float, folder: Path) -> int:
        if self._file is None or hour != self._hour:
            if len(rows) < _MIN_SAMPLES:
                return 0
            self.close()
            name = f"{datetime.fromtimestamp(hour * HOUR_S, UTC):%Y%m%dT%H%M%SZ}.csv"
            self._hour, self._file = hour, create(folder / name, "utf-8-sig")
            self._file.write("time,x,y,z\n")
        self._file.write("%.3f,%.3f,%.3f,%.3f\n" * len(rows) % tuple(rows.ravel().tolist()))
        return len(rows)


def write_motion(chunks: Iterable[MotionChunk], folder: Path) -> dict[str, float]:
    """Returns the seconds written for each wearable. Writing is slow, so each day is announced."""
    writers: dict[str, _HourlyFiles] = defaultdict(_HourlyFiles)
    written_s: dict[str, float] = defaultdict(float)
    announced = None
    try:
        for chunk in chunks:
            if (day := datetime.fromtimestamp(chunk.start_wall_s, UTC).date()) != announced:
                print(f"Writing the motion of {(announced := day)}...", flush=True)
            count = writers[chunk.wearable].add(chunk, folder / folder_name(chunk.wearable))
            written_s[chunk.wearable] += count / RATE_HZ
    finally:
        for writer in writers.values():
            writer.close()
    return written_s
