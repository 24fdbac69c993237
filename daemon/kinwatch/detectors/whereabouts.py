"""Keeps the last that was seen of the resident, for every other detector."""

from collections.abc import Iterable

from kinwatch.clock import Now
from kinwatch.detectors.context import Whereabouts
from kinwatch.detectors.findings import Finding
from kinwatch.detectors.home import HomeDetector, HomeEvent


class WhereaboutsDetector(HomeDetector[Whereabouts]):
    def begin(self) -> Whereabouts:
        return Whereabouts()

    def share(self) -> None:
        self.state.occupied_beds &= {sensor.name for sensor in self.resident.sensors}
        self.context.whereabouts = self.state

    def notice(self, event: HomeEvent, now: Now) -> Iterable[Finding]:
        state, sensor = self.state, event.sensor
        if sensor.kind == "bed":
            (state.occupied_beds.add if event.active else state.occupied_beds.discard)(sensor.name)
        if event.is_activity:
            self.moved(now)
            state.last_room = sensor.room or state.last_room
        return ()

    def moved(self, at: Now) -> Iterable[Finding]:
        if at.monotonic_s >= self.state.last_activity_s:
            self.state.last_activity_s, self.state.last_activity_wall_s = at.monotonic_s, at.wall_s
        return ()
