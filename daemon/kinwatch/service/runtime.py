"""All that is made from one config. Making it may be slow or fail, and disturbs nothing that is running."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from kinwatch.config import Config
from kinwatch.domain.positions import Position
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.errors import InputError, passing_to, refuse
from kinwatch.inputs.router import Router
from kinwatch.outputs.destination import Host, LeftOut, Outputs
from kinwatch.service.delivery.catalogue import build_outputs
from kinwatch.service.delivery.publisher import Publisher
from kinwatch.service.delivery.states import StatePublisher
from kinwatch.service.faults import ErrorBoundary
from kinwatch.service.incoming.drops import Drops
from kinwatch.storage.installed_models import ChosenModels, choose_models
from kinwatch.storage.last_config import LastConfig
from kinwatch.storage.store import Store
from kinwatch.system.mqtt.client import make_client

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    config: Config
    residents: frozenset[str]
    models: ChosenModels
    engine: Engine  # with nothing remembered: the first plan's runs, and adopts each later one's
    router: Router
    showcase: StatePublisher
    outputs: Outputs
    retiring: threading.Event  # ends the outputs' tasks
    can_connect: bool  # to the broker, as far as its secrets and certificates go
    mistakes: tuple[str, ...]  # why it is less than, or other than, what the file asks for

    @property
    def reach(self) -> tuple[bool, int]:
        """Greater for a plan whose alarms would get to more."""
        working = sum(not isinstance(each, LeftOut) for each in self.outputs.destinations.values())
        return self.can_connect, working


@dataclass(frozen=True)
class RuntimeBuilder:
    store: Store
    publisher: Publisher
    drops: Drops
    guard: ErrorBoundary
    clocks: Callable[[], Now]
    host_for: Callable[[threading.Event, str], Host]

    def make(self, config: Config, running: Runtime | None = None) -> Runtime:
        """Raises `InputError` for a model, secret or setting that cannot be used."""
        return self._make(
            config, choose_models(config, self.store, running.models if running else None), running
        )

    def with_new_models(self, running: Runtime) -> Runtime:
        """What was left out of it may stay out."""
        models = choose_models(running.config, self.store, running.models)
        plan = self._make(running.config, models, running, is_lenient=bool(running.mistakes))
        return replace(plan, mistakes=running.mistakes)

    def make_anyway(self, config: Config, mistake: InputError | None, last: LastConfig | None) -> Runtime:
        """For every start but the first: without what is broken, or the last config if that reaches more."""
        positions = last.positions() if last else {}
        plan = self._without_broken(config, positions)
        if mistake:
            plan = replace(plan, mistakes=(str(mistake), *plan.mistakes))
        elif plan.mistakes and last and (earlier := last.recall()) and earlier != config:
            other = self._without_broken(earlier, positions)
            if other.reach > plan.reach:
                plan = replace(other, mistakes=tuple(dict.fromkeys(plan.mistakes + other.mistakes)))
        for each in plan.mistakes:
            log.error("%s. kinwatch watches with what it can until that is mended and reloaded", each)
        return plan

    def _without_broken(self, config: Config, positions: Mapping[str, Position | None]) -> Runtime:
        models = choose_models(config, self.store, positions=positions)
        return self._make(config, models, None, is_lenient=True)

    def _make(
        self, config: Config, models: ChosenModels, running: Runtime | None, *, is_lenient: bool = False
    ) -> Runtime:
        errors: list[InputError] = []
        on_broken = errors.append if is_lenient else refuse
        with passing_to(on_broken):
            make_client(config.mqtt)
        can_connect, retiring = not errors, threading.Event()
        outputs = build_outputs(config, partial(self.host_for, retiring), on_broken)
        return Runtime(
            config,
            frozenset(resident.id for resident in config.residents),
            models,
            Engine(config, models.by_resident, self.clocks(), on_error=self.guard.log),
            Router(config),
            StatePublisher(
                config,
                self.store,
                self.publisher,
                self.drops,
                self.guard,
                running.showcase if running else None,
            ),
            outputs,
            retiring,
            can_connect,
            tuple(map(str, errors)),
        )
