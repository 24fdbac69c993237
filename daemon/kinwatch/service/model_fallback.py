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
from kinwatch.service.model_files import ModelLibrary, unknown_sensors
from kinwatch.service.model_shelf import as_installed
from kinwatch.service.storage.database import Batch
from kinwatch.service.storage.store import Store

log = logging.getLogger(__name__)

SCOPE = "bundles"  # each path that has been run with, and the position that it was trained for


@dataclass
class ChosenModels:
    library: ModelLibrary
    by_resident: dict[str, ResidentModels] = field(default_factory=dict)
    # By resident: the bundle that should be in force.
    paths: dict[str, str | None] = field(default_factory=dict)
    fallen_back: list[str] = field(default_factory=list)  # residents
    batch: Batch = field(default_factory=Batch)  # to commit once they are in use

    def has_lost(self, resident: str, path: str) -> bool:
        return resident in self.fallen_back and self.paths[resident] == path


def choose_models(config: Config, store: Store, running: ChosenModels | None = None) -> ChosenModels:
    """On a reload, what is `running` is better than the starters: so no one falls back who had not."""
    known, chosen = store.read(SCOPE), ChosenModels(ModelLibrary(running.library if running else None))
    for configured in config.residents:
        resident = as_installed(config, configured)
        chosen.paths[resident.id] = path = resident.model
        if path:
            try:
                position = chosen.library.load(Path(path)).bundle.position
                chosen.batch.entries[SCOPE, path] = msgspec.json.encode(position)
            except InputError as error:
                has_worked = path in known or path != configured.model
                if not (running.has_lost(resident.id, path) if running else has_worked):
                    raise
                log.error("%s. The starter models watch over %s instead", error, resident.id)
                chosen.fallen_back.append(resident.id)
                resident = _with_starters(resident, msgspec.json.decode(known.get(path, b"null")))
        chosen.by_resident[resident.id] = _models_of(resident, configured, chosen.library)
        if warning := unknown_sensors(resident, chosen.by_resident[resident.id]):
            log.warning("%s", warning)
    return chosen


def _models_of(resident: Resident, configured: Resident, library: ModelLibrary) -> ResidentModels:
    is_installed = resident.model not in (None, configured.model)
    if is_installed and configured.model:
        log.warning("%s has an installed bundle, which comes before %s", resident.id, configured.model)
    try:
        return library.for_resident(resident)
    except InputError as error:
        if is_installed:
            raise InputError(f"{error}; `kinwatch model rollback` takes an installed bundle back") from error
        raise


def _with_starters(resident: Resident, position: Position | None) -> Resident:
    wearables = tuple(replace(each, position=each.position or position) for each in resident.wearables)
    return replace(resident, model=None, wearables=wearables)
