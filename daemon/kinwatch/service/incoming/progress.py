"""How far each wearable's samples have been judged, so that repeats are skipped and an outage is told."""

import logging
import math
from collections.abc import Iterable

import msgspec

from kinwatch.config import Config
from kinwatch.domain.phrases import phrase
from kinwatch.domain.readings import Motion
from kinwatch.domain.saving import Saved, StateError, decode, encode
from kinwatch.service.faults import FaultReporter
from kinwatch.service.incoming.receipts import Receipt, SampleReceipts
from kinwatch.service.incoming.samples import Device
from kinwatch.storage.database import Transaction
from kinwatch.storage.snapshots import SCOPE, read_piece
from kinwatch.storage.store import Store

log = logging.getLogger(__name__)

_KEY = "samples"  # among a resident's saved pieces
_LOST_S = 10.0  # the least gap that is told
_PAST_S = (20.0, 3600.0)  # newer repeats are known by their marks; an older time is a clock that restarted
_CATCH_UP_S = 60.0  # after an outage; a later gap is the wearable's own


class _Progress(msgspec.Struct):
    marks: dict[str, list[int]]  # by topic
    end_s: dict[str, float]  # by wearable, on its own clock


class SampleProgress:
    """Where each wearable's samples have got to. It is saved with its resident."""

    def __init__(self, receipts: SampleReceipts, store: Store, faults: FaultReporter) -> None:
        self._receipts, self._store, self._faults = receipts, store, faults
        self._topics: dict[str, dict[str, str]] = {}  # by resident and wearable
        self._end_s: dict[Device, float] = {}  # of the latest samples in this run
        self._judged_s: dict[Device, float] = {}  # of those judged; after a kill, as of the last save
        self._cut_off_s: dict[Device, float] = {}  # where the samples ended when the broker forgot kinwatch
        self._forgotten_s = self._backlog_s = -math.inf

    def follow(self, config: Config, now_s: float) -> None:
        earlier = self._topics
        self._topics = {r.id: {w.name: w.topic for w in r.wearables} for r in config.residents if r.wearables}
        for resident in self._topics.keys() - earlier.keys():
            try:
                progress = decode(read_piece(self._store.read(SCOPE + resident), _KEY).state, _Progress)
            except (KeyError, StateError):
                continue
            self._judged_s |= {(resident, name): end_s for name, end_s in progress.end_s.items()}
            for topic, marks in progress.marks.items():
                self._receipts.restore(topic, marks, now_s)

    def save(self, resident: str, batch: Transaction) -> None:
        """With the rest of the resident's state."""
        if topics := self._topics.get(resident):
            marks = {topic: self._receipts.judged_marks(topic) for topic in topics.values()}
            ends = {name: self._judged_s.get((resident, name)) for name in topics}
            progress = _Progress(marks, {name: end_s for name, end_s in ends.items() if end_s is not None})
            batch.entries[SCOPE + resident, _KEY] = encode(Saved(1, encode(progress)))

    def connected(self, now_s: float, *, has_resumed: bool) -> None:
        self._receipts.reconnected()
        if not has_resumed:
            self._forgotten_s, self._cut_off_s = now_s, self._judged_s | self._end_s

    def admit(self, motion: Motion, receipt: Receipt, now_s: float) -> bool:
        """False for samples that were judged long ago, which a broker sends again after a power cut."""
        device = motion.resident, motion.wearable
        if receipt.is_resent:
            age_s = self._judged_s.get(device, -math.inf) - motion.samples.times_s.item(-1)
            if _PAST_S[0] < age_s < _PAST_S[1]:
                return False
        elif receipt.was_queued:
            self._backlog_s = now_s
        self._look_for_loss(motion, now_s)
        return True

    def note_judged(self, motions: Iterable[Motion]) -> None:
        self._judged_s |= {(each.resident, each.wearable): each.samples.times_s.item(-1) for each in motions}

    def _look_for_loss(self, motion: Motion, now_s: float) -> None:
        """A broker drops a session that has waited too long, and the newest messages of a full queue."""
        device, times_s = (motion.resident, motion.wearable), motion.samples.times_s
        last_s, cut_off_s = math.inf, self._cut_off_s.pop(device, None)
        if cut_off_s is not None and now_s - self._forgotten_s < _CATCH_UP_S:
            last_s = cut_off_s
        elif now_s - self._backlog_s < _CATCH_UP_S:
            last_s = self._end_s.get(device, math.inf)
        self._end_s[device] = times_s.item(-1)
        if times_s.item(0) - last_s > _LOST_S:
            log.warning("%.0f s of the samples of %s's %s never came", times_s.item(0) - last_s, *device)
            self._faults.begin("lost samples", phrase("fault.lost_samples"), self._topics)
