"""Each resident's models. A bundle that cannot be used stops only a first start."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from kinwatch.config import Config, Resident
from kinwatch.errors import InputError
from kinwatch.inference.models import ModelSet, ResidentModels
from kinwatch.positions import Position
from kinwatch.service.model_files import ModelLibrary, unknown_sensors
from kinwatch.service.model_shelf import as_installed
from kinwatch.service.storage.database import Transaction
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
    positions: dict[str, Position | None] = field(default_factory=dict)  # by path: what each was trained for

    @property
    def batch(self) -> Transaction:
        """To commit once they are in use."""
        return Transaction(
            entries={(SCOPE, path): msgspec.json.encode(each) for path, each in self.positions.items()}
        )

    @property
    def without_motion(self) -> list[str]:
        """Those for whom even the starters cannot be read."""
        return [
            resident
            for resident in self.fallen_back
            if not all(each.models for each in self.by_resident[resident].wearables.values())
        ]

    def has_lost(self, resident: str, path: str | None) -> bool:
        return resident in self.fallen_back and self.paths[resident] == path


def choose_models(
    config: Config,
    store: Store,
    running: ChosenModels | None = None,
    positions: Mapping[str, Position | None] | None = None,
) -> ChosenModels:
    """With `positions`, which an earlier run has noted, anyone may fall back to the starters.

    On a reload, what is `running` is better than the starters: so no one falls back who had not.
    """
    known = {path: msgspec.json.decode(each) for path, each in store.read(SCOPE).items()} | dict(
        positions or {}
    )
    chosen = ChosenModels(ModelLibrary(running.library if running else None))
    for configured in config.residents:
        resident = as_installed(config, configured)
        chosen.paths[resident.id] = path = resident.model
        try:
            models = _models_of(resident, configured, chosen.library)
            if path:
                chosen.positions[path] = chosen.library.load(Path(path)).bundle.position
        except InputError as error:
            if not (running.has_lost(resident.id, path) if running else positions is not None):
                raise
            log.error("%s. The starter models watch over %s instead", error, resident.id)
            chosen.fallen_back.append(resident.id)
            if path:
                chosen.positions[path] = known.get(path)
            resident = _with_starters(resident, known.get(path or ""))
            models = _starters_if_sound(resident, chosen.library)
        chosen.by_resident[resident.id] = models
        if warning := unknown_sensors(resident, models):
            log.warning("%s", warning)
    return chosen


def _starters_if_sound(resident: Resident, library: ModelLibrary) -> ResidentModels:
    """Buttons and home sensors need no model."""
    try:
        return library.for_resident(resident)
    except InputError as error:
        log.error("%s. No model judges the motion of %s; install kinwatch again", error, resident.id)
        return ResidentModels({each.name: ModelSet({}) for each in resident.wearables})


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
