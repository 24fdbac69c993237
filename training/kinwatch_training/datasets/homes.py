"""The public homes (docs/methods/data.md): one Parquet file of triggers for each, in local time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from kinwatch.config import Sensor
from kinwatch.errors import InputError
from kinwatch_training.recordings import HomeRecording

# Local time is read as this zone's, so that each hour and day stays as the file has it.
TIMEZONE = "UTC"


@dataclass(frozen=True)
class Home:
    """One public home. It holds only a path, so that it is cheap to hand to another process."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def table(self) -> pl.DataFrame:
        """Row for row as `recording`, with the columns that only scoring may see."""
        return pl.read_parquet(self.path).sort("time", maintain_order=True)

    @property
    def recording(self) -> HomeRecording:
        table = self.table
        named = table.select("sensor", "kind", "room").unique("sensor", keep="first").sort("sensor")
        sensors = tuple(
            Sensor(name=name, kind=kind, room=room or None, topic=name) for name, kind, room in named.rows()
        )
        index = named["sensor"].search_sorted(table["sensor"]).to_numpy()
        times_s = table["time"].dt.epoch("us").to_numpy() / 1e6
        return HomeRecording(sensors, times_s, index, np.ones(len(table), bool))


def load_homes(data_dir: Path, name: str) -> list[Home]:
    paths = sorted((data_dir / "home" / name).glob("*.parquet"))
    if not paths:
        raise InputError(f"{data_dir} has no home/{name}/*.parquet; docs/methods/data.md gives the layout")
    return [Home(path) for path in paths]
