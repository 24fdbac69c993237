"""What a hub said to a home's recording, by the daemon's own judgement of what is an event."""

from collections.abc import Sequence

import numpy as np

from kinwatch.config import Resident, Sensor
from kinwatch.detectors.sieve import Sieve
from kinwatch.inputs.readings import HubReport, SensorReport
from kinwatch_training.readers.home import clears_by_itself
from kinwatch_training.recordings import HomeRecording


def sifted(
    sensors: Sequence[Sensor], reports: Sequence[tuple[float, SensorReport | HubReport]], *notes: str
) -> HomeRecording:
    """`reports` are in order of their Unix times."""
    sieve = Sieve(Resident(id="resident", sensors=tuple(sensors)))
    places = {sensor.name: at for at, sensor in enumerate(sensors)}
    rows = []
    last_on: dict[str, bool] = {}
    for wall_s, report in reports:
        elapsed_s = wall_s - reports[0][0]
        if isinstance(report, HubReport):
            sieve.hub_reported(report, elapsed_s)
        elif event := sieve.sift(report, elapsed_s, wall_s).event:
            name = report.sensor
            if event.is_news or (last_on.get(name) and not event.active and clears_by_itself(event.sensor)):
                rows.append((wall_s, places[name], event.active))
                last_on[name] = event.active
    times_s, index, active = np.array(rows, np.float64).reshape(-1, 3).T
    return HomeRecording(tuple(sensors), times_s, index.astype(np.intp), active > 0, notes)
