"""The three passes of a step, and the engine's own clock."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeAlias

import msgspec

from kinwatch.config import Config
from kinwatch.detectors.context import Context, Tracer
from kinwatch.detectors.health.grouping import FEW, FaultGrouping
from kinwatch.domain.alarms import Alarm
from kinwatch.domain.phrases import Phrase, phrase
from kinwatch.domain.readings import Motion, Reading
from kinwatch.domain.saving import Saved, StateError, decode, encode
from kinwatch.domain.time import Now
from kinwatch.engine.activity_log import ActivityLog
from kinwatch.engine.resident import ErrorHandler, Message, ResidentMonitor, ResidentStatus
from kinwatch.engine.scoring import score_cuts
from kinwatch.engine.wearable import NO_BACKPRESSURE, Backpressure, WearablePipeline
from kinwatch.models.part import ResidentModels
from kinwatch.motion.stream import Silence, WindowBatch

STATE_VERSION = 1
_TICK_S = 0.5  # timers are looked at no more often, however often messages come

_Event: TypeAlias = tuple[WearablePipeline, WindowBatch | Silence] | Message


class _Snapshot(msgspec.Struct):
    elapsed_s: float
    residents: dict[str, dict[str, Saved]]


def _reraise(part: Phrase, error: Exception) -> None:
    raise error


class Engine:
    def __init__(
        self,
        config: Config,
        models: Mapping[str, ResidentModels],
        now: Now,
        *,
        resolve_emergencies: bool = False,
        on_error: ErrorHandler = _reraise,
        tracer: Tracer | None = None,
    ) -> None:
        """`models` is by resident. A model that several share is called once a step.

        If `on_error` returns, a failing model or detector raises `monitor_fault` and the rest go on.
        """
        self._spokespeople = FaultGrouping(config)
        self._households = {
            resident.id: ResidentMonitor(
                resident,
                models[resident.id],
                config.zone,
                self._spokespeople,
                resolve_emergencies=resolve_emergencies,
                on_error=on_error,
                tracer=tracer,
            )
            for resident in config.residents
        }
        # Detectors see the time for which the engine has run, so that timers go on after a restart.
        self._origin_s = now.monotonic_s
        self._now = Now(0.0, now.wall_s)
        self._ticked_s = -math.inf

    def step(
        self, readings: Iterable[Reading], now: Now, strain: Backpressure = NO_BACKPRESSURE
    ) -> list[Alarm]:
        """Take what has come since the last step, and return each change of an alarm, in order."""
        self._now = Now(now.monotonic_s - self._origin_s, now.wall_s)
        ticking = self._now.monotonic_s - self._ticked_s >= _TICK_S
        agenda = list(self._cut(readings, ticking, strain))
        self._score(agenda, strain)
        return self._detect(agenda, ticking)

    def status(self, resident: str) -> ResidentStatus:
        return self._households[resident].status()

    def context(self, resident: str) -> Context:
        """For reading only."""
        return self._households[resident].context

    def is_blind(self, resident: str) -> bool:
        context = self._households[resident].context
        return context.wholly_blind if context.has_watchers else context.blindness_is_raised

    def take_notes(self, resident: str, notebook: ActivityLog | None) -> None:
        """From now until the next `adopt`."""
        self._households[resident].notebook = notebook

    @property
    def now(self) -> Now:
        """As of its last step, with `elapsed_s` as the monotonic time."""
        return self._now

    @property
    def elapsed_s(self) -> float:
        """For how long it has run in all, as of its last step."""
        return self._now.monotonic_s

    def save(self) -> bytes:
        residents = {resident: household.save() for resident, household in self._households.items()}
        return encode(Saved(STATE_VERSION, encode(_Snapshot(self._now.monotonic_s, residents))))

    def restore(self, data: bytes) -> None:
        """Go on from `save`, before the first step. That step returns any alarm that this changes."""
        saved = decode(data, Saved)
        if saved.version != STATE_VERSION:
            raise StateError(f"it has version {saved.version}, and this kinwatch reads {STATE_VERSION}")
        snapshot = decode(saved.state, _Snapshot)
        self.resume(snapshot.elapsed_s, snapshot.residents)

    def save_resident(self, resident: str) -> dict[str, Saved]:
        """In pieces, so that a store need write only those that have changed."""
        return self._households[resident].save()

    def resume(
        self,
        elapsed_s: float,
        residents: Mapping[str, Mapping[str, Saved]],
        open_alarms: Collection[Alarm] | None = None,
    ) -> None:
        """Like `restore`, from `save_resident`. Where `open_alarms` and the pieces disagree, it holds."""
        self._origin_s -= elapsed_s
        self._now = Now(elapsed_s, self._now.wall_s)
        for resident, household in self._households.items():
            household.now = self._now
            own = None if open_alarms is None else [each for each in open_alarms if each.resident == resident]
            household.restore(residents.get(resident, {}), own)

    def adopt(
        self, fresh: "Engine", saved: Mapping[str, Mapping[str, Saved]], open_alarms: Collection[Alarm]
    ) -> None:
        """Go on with the config and models of `fresh`, which is used up. Newcomers resume from the rest."""
        earlier, self._households = self._households, fresh._households
        fresh._spokespeople.succeed(self._spokespeople)
        self._spokespeople = fresh._spokespeople
        for resident, household in self._households.items():
            household.now = self._now
            if resident in earlier:
                self._households[resident] = household.succeed(earlier[resident])
            else:
                household.restore(saved.get(resident, {}), [a for a in open_alarms if a.resident == resident])
        self._ticked_s = -math.inf

    def _cut(
        self, readings: Iterable[Reading], ticking: bool, strain: Backpressure
    ) -> Iterator[tuple[ResidentMonitor, _Event]]:
        for reading in readings:
            household = self._households[reading.resident]
            if isinstance(reading, Motion):
                watch = household.watches[reading.wearable]
                if reading.battery_percent is not None:
                    household.context.wearables[watch.name].battery_percent = reading.battery_percent
                for event in watch.stream.push(reading.samples, self._now):
                    yield household, (watch, event)
            else:
                yield household, reading
        for resident, household in self._households.items() if ticking else ():
            for watch in household.watches.values():
                if (resident, watch.name) in strain.waiting:
                    continue
                for event in watch.stream.poll(self._now):
                    yield household, (watch, event)

    def _score(self, agenda: list[tuple[ResidentMonitor, _Event]], strain: Backpressure) -> None:
        cuts = [
            (household, event[0], event[1])
            for household, event in agenda
            if isinstance(event, tuple) and isinstance(event[1], WindowBatch)
        ]
        failures = score_cuts(
            [
                (cut, watch.essential_models if strain.sheds_notices else watch.models)
                for _, watch, cut in cuts
            ]
        )
        for model, error in failures.items():
            self._report(model, error, {watch for _, watch, _ in cuts})

    def _report(self, model: object, error: Exception, scored: set[WearablePipeline]) -> None:
        uses = [
            (resident, watch, part)
            for resident, household in self._households.items()
            for watch in household.watches.values()
            for part, each in watch.models.items()
            if each is model
        ]
        users = dict.fromkeys(resident for resident, _, _ in uses)
        chosen = set(self._spokespeople.choose(users))
        for resident, watch, part in uses:
            if resident in chosen and (len(users) > FEW or watch in scored):
                household = self._households[resident]
                household.now = self._now
                shared = phrase("part.for_many", detector=phrase(f"detector.{part}"))
                household.failed(shared if len(users) > FEW else watch.part_name(part), error)

    def _detect(self, agenda: list[tuple[ResidentMonitor, _Event]], ticking: bool) -> list[Alarm]:
        touched = {household: None for household, _ in agenda}
        for household, event in agenda:
            household.now = self._now
            try:
                if not isinstance(event, tuple):
                    household.take(event)
                elif isinstance(event[1], WindowBatch):
                    household.show(event[0], event[1])
                else:
                    event[0].wait(event[1], household)
            except Exception as error:  # the rest of the step may hold someone's call for help
                household.failed(phrase("part.messages"), error)
        if ticking:
            self._ticked_s = self._now.monotonic_s
            for household in self._households.values():
                household.now = self._now
                household.tick()
                touched[household] = None
        changes: list[Alarm] = []
        for household in touched:
            changes += household.changes
            household.changes.clear()
        return changes
