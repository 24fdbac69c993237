"""Each resident's models. A bundle that worked here before and no longer does must not stop the watch."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from kinwatch.config import Config, Resident
from kinwatch.errors import InputError
from kinwatch.inference.models import ResidentModels
from kinwatch.positions import Position
from kinwatch.service.database import Batch
from kinwatch.service.model_files import ModelLibrary
from kinwatch.service.store import Store

log = logging.getLogger(__name__)

SCOPE = "bundles"  # each path that has been run with, and the position that it was trained for


@dataclass
class ChosenModels:
    by_resident: dict[str, ResidentModels] = field(default_factory=dict)
    fallen_back: list[str] = field(default_factory=list)  # residents


def choose_models(config: Config, store: Store, batch: Batch) -> ChosenModels:
    library, known, chosen = ModelLibrary(), store.read(SCOPE), ChosenModels()
    for resident in config.residents:
        if resident.model:
            try:
                position = library.load(Path(resident.model)).bundle.position
                batch.entries[SCOPE, resident.model] = msgspec.json.encode(position)
            except InputError as error:
                if resident.model not in known:
                    raise
                log.error("%s. The starter models watch over %s instead", error, resident.id)
                chosen.fallen_back.append(resident.id)
                resident = _with_starters(resident, msgspec.json.decode(known[resident.model]))
        chosen.by_resident[resident.id] = library.for_resident(resident)
    return chosen


def _with_starters(resident: Resident, position: Position | None) -> Resident:
    wearables = tuple(replace(each, position=each.position or position) for each in resident.wearables)
    return replace(resident, model=None, wearables=wearables)
