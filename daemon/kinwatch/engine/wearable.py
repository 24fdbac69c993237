"""One wearable: its stream, its models, and the detectors that read their scores."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from kinwatch.config import Wearable
from kinwatch.detectors.catalogue import WEARABLE_DETECTORS
from kinwatch.detectors.context import Context, WearableContext
from kinwatch.detectors.health.wearable import health_detectors
from kinwatch.detectors.health.worn import VITALS
from kinwatch.detectors.wearable import ScoredWindow, WearableDetector
from kinwatch.domain.findings import Finding
from kinwatch.domain.phrases import Phrase, phrase
from kinwatch.models.part import Models, ModelSet
from kinwatch.motion.stream import Silence, Stream, WindowBatch
from kinwatch.motion.windows import HOP, RATE_HZ

# The parts that raise nothing above a notice.
NOTICE_PARTS = frozenset({"activity", "abnormal", "wearer"})


class Backpressure(NamedTuple):
    waiting: Container[tuple[str, str]] = ()  # by resident and name: wearables that are queued, not stalled
    sheds_notices: bool = False


NO_BACKPRESSURE = Backpressure()


class Listener(Protocol):
    def found(self, finding: Finding, detector: str) -> None: ...

    def failed(self, part: Phrase, error: Exception) -> None: ...


@dataclass(frozen=True, slots=True)
class _Slot:
    key: str  # under which it is saved
    part: str  # whose scores it reads
    detector: WearableDetector[Any]


class WearablePipeline:
    def __init__(self, wearable: Wearable, model_set: ModelSet, context: Context) -> None:
        self.name = wearable.name
        self.stream = Stream()
        self.models: Models = {"vitals": VITALS, **model_set.models}
        self.essential_models = {part: each for part, each in self.models.items() if part not in NOTICE_PARTS}
        self._context = context
        self._own = context.wearables[wearable.name] = WearableContext()
        self.slots = [
            _Slot(f"{self.name}/{name}", "vitals", detector)
            for name, detector in health_detectors(wearable).items()
        ]
        self.slots += [
            _Slot(f"{self.name}/{part}/{model_set.digest}", part, build(wearable, self.models[part]))
            for part, build in WEARABLE_DETECTORS.items()
            if part in self.models
        ]

    def part_name(self, part: str) -> Phrase:
        return phrase("part.for_wearable", detector=phrase(f"detector.{part}"), wearable=self.name)

    def show(self, cut: WindowBatch, listener: Listener) -> None:
        own, context, accel_g = self._own, self._context, cut.windows.accel_g
        for index, padded in enumerate(cut.windows.padded_after.tolist()):
            time_s, scores = cut.first_end_s + index * HOP / RATE_HZ, cut.scores[index]
            window = ScoredWindow(time_s, time_s + cut.to_wall_s, [], accel_g[index])
            if not padded:
                own.activity = own.abnormal_score = own.wearer_score = None
            for slot in self.slots:
                if slot.part not in scores or not (own.usable or slot.part == "vitals"):
                    continue
                window.scores = scores[slot.part]
                try:
                    for finding in slot.detector.observe(window, context):
                        listener.found(finding, slot.key)
                except Exception as error:
                    listener.failed(self.part_name(slot.part), error)
            if context.tracer and not padded:
                context.tracer.window(window.wall_s, own)

    def wait(self, silence: Silence, listener: Listener) -> None:
        for slot in self.slots:
            try:
                for finding in slot.detector.wait(silence, self._context):
                    listener.found(finding, slot.key)
            except Exception as error:
                listener.failed(self.part_name(slot.part), error)
