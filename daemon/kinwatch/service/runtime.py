"""All that is built from one config. Building may be slow or fail, and disturbs nothing that is running."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from kinwatch.config import Config
from kinwatch.domain.time import Now
from kinwatch.engine import Engine
from kinwatch.errors import InputError, passing_to, refuse
from kinwatch.inputs.router import Router
from kinwatch.outputs.destination import LeftOut
from kinwatch.outputs.host import Host
from kinwatch.service.delivery.catalogue import Outputs, build_outputs
from kinwatch.service.delivery.publisher import Publisher
from kinwatch.service.delivery.states import StatePublisher
from kinwatch.service.drops import Drops
from kinwatch.service.faults import ErrorBoundary
from kinwatch.storage.installed_models import ChosenModels, choose_models
from kinwatch.storage.last_config import LastConfig
from kinwatch.storage.store import Store
from kinwatch.system.mqtt.client import make_client

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    """The parts of the daemon that depend on the config, and that a reload replaces together."""

    config: Config
    residents: frozenset[str]
    models: ChosenModels
    engine: Engine  # with nothing remembered: the first runtime's runs, and adopts each later one's
    router: Router
    state_publisher: StatePublisher
    outputs: Outputs
    retiring: threading.Event  # ends its background tasks
    reached_broker: threading.Event  # set once these `[mqtt]` settings have given a connection
    can_connect: bool  # to the broker, as far as its secrets and certificates go
    mistakes: tuple[str, ...]  # why it is less than, or other than, what the file asks for

    @property
    def reach(self) -> tuple[bool, int]:
        """Greater for a runtime whose alarms would get to more destinations."""
        working = sum(not isinstance(each, LeftOut) for each in self.outputs.destinations.values())
        return self.can_connect, working


@dataclass(frozen=True)
class RuntimeBuilder:
    """Builds runtimes round the parts that last as long as the process."""

    store: Store
    last_config: LastConfig
    publisher: Publisher
    drops: Drops
    guard: ErrorBoundary
    clocks: Callable[[], Now]
    host_for: Callable[[threading.Event, str], Host]

    def build(self, config: Config, running: Runtime | None = None, *, is_lenient: bool = False) -> Runtime:
        """A model, secret or setting that cannot be used is an `InputError`, or is left out if lenient."""
        positions = self.last_config.positions() if is_lenient and not running else None
        models = choose_models(config, self.store, running.models if running else None, positions)
        errors: list[InputError] = []
        on_broken = errors.append if is_lenient else refuse
        with passing_to(on_broken):
            make_client(config.mqtt)
        can_connect, retiring = not errors, threading.Event()
        outputs = build_outputs(config, partial(self.host_for, retiring), on_broken)
        earlier = running.state_publisher if running else None
        return Runtime(
            config,
            frozenset(resident.id for resident in config.residents),
            models,
            Engine(config, models.by_resident, self.clocks(), on_error=self.guard.log),
            Router(config),
            StatePublisher(config, self.store, self.publisher, self.drops, self.guard, earlier),
            outputs,
            retiring,
            running.reached_broker if running and running.config.mqtt == config.mqtt else threading.Event(),
            can_connect,
            tuple(map(str, errors)),
        )

    def build_anyway(self, config: Config, mistake: InputError | None) -> Runtime:
        """For every start but the first: without what is broken, or the last config if that reaches more."""
        runtime = self.build(config, is_lenient=True)
        if mistake:
            runtime = replace(runtime, mistakes=(str(mistake), *runtime.mistakes))
        elif runtime.mistakes and (earlier := self.last_config.recall()) and earlier != config:
            other = self.build(earlier, is_lenient=True)
            if other.reach > runtime.reach:
                runtime = replace(other, mistakes=tuple(dict.fromkeys(runtime.mistakes + other.mistakes)))
        for each in runtime.mistakes:
            log.error("%s. kinwatch watches with what it can until that is corrected and reloaded", each)
        return runtime
