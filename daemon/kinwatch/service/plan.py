"""All that is made from one config. Making it may be slow or fail, and disturbs nothing that is running."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kinwatch.clock import Now
from kinwatch.config import Config
from kinwatch.engine import Engine
from kinwatch.inputs.router import Router
from kinwatch.outputs.catalogue import build_outputs
from kinwatch.outputs.destination import Host, Outputs
from kinwatch.service.guard import Guard
from kinwatch.service.incoming.drops import Drops
from kinwatch.service.model_fallback import ChosenModels, choose_models
from kinwatch.service.mqtt.client import make_client
from kinwatch.service.outgoing.publisher import Publisher
from kinwatch.service.outgoing.showcase import Showcase
from kinwatch.service.storage.store import Store


@dataclass(frozen=True)
class Plan:
    config: Config
    residents: frozenset[str]
    models: ChosenModels
    engine: Engine  # with nothing remembered: the first plan's runs, and adopts each later one's
    router: Router
    showcase: Showcase
    outputs: Outputs
    retiring: threading.Event  # ends the outputs' tasks


@dataclass(frozen=True)
class Planner:
    store: Store
    publisher: Publisher
    drops: Drops
    guard: Guard
    clocks: Callable[[], Now]
    host_for: Callable[[threading.Event, str], Host]

    def make(self, config: Config, running: Plan | None = None) -> Plan:
        """Raises `InputError` for a model, secret or setting that cannot be used."""
        make_client(config.mqtt)
        models = choose_models(config, self.store, running.models if running else None)
        retiring = threading.Event()
        return Plan(
            config,
            frozenset(resident.id for resident in config.residents),
            models,
            Engine(config, models.by_resident, self.clocks(), on_error=self.guard.log),
            Router(config),
            Showcase(config, self.publisher, self.drops, self.guard, running.showcase if running else None),
            build_outputs(config, partial(self.host_for, retiring)),
            retiring,
        )
