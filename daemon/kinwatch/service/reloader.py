"""Replaces the runtime. The next one is built on another thread, and the engine's swaps it in between steps.

That happens on a reload, and when changed `[mqtt]` settings reach no broker while the last ones still do.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import msgspec

from kinwatch.config import Config
from kinwatch.config.broker import Mqtt
from kinwatch.config.file import load_config
from kinwatch.domain.phrases import phrase
from kinwatch.domain.topics import status_topic
from kinwatch.errors import InputError
from kinwatch.outputs.host import FaultLog
from kinwatch.service.health import HealthMonitor
from kinwatch.service.runtime import Runtime, RuntimeBuilder
from kinwatch.system.mqtt.client import gateway_name
from kinwatch.system.mqtt.connection import try_broker
from kinwatch.system.systemd import Notifier
from kinwatch.system.threads import note_failure, supervised

log = logging.getLogger(__name__)

_RETRY_S = 2.0
_RETRY_NEW_BROKER_S = 10.0


@dataclass
class Reloader:
    """Decides what the next runtime is, and keeps a copy of each config that has proved itself."""

    config_path: Path
    builder: RuntimeBuilder
    health: HealthMonitor
    notifier: Notifier
    swap: Callable[[Runtime], None]  # called on the engine's thread; may refuse with `InputError`
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _copying: threading.Lock = field(default_factory=threading.Lock)
    _prepared: Runtime | None = None  # whose config waits to become the last one
    _wanted: Config | None = None  # the file's config, while the last `[mqtt]` stands in for its own

    def reload(self, *, models_only: bool = False) -> str | None:
        """Read the config, its secrets and the models again. Returns why not, if the old ones stay."""
        with self._lock:
            running = self.health.runtime
            if models_only:
                refusal = self._replace(lambda: running.config, running.mistakes)
            else:
                self.notifier.reloading()
                refusal = self._replace(partial(self._read_config, running.config))
                self._wanted = self._wanted if refusal else None
                self.notifier.ready(self.health.calls.ask(partial(self.health.note_reload, refusal)).result())
        what = "models" if models_only else "config"
        if refusal:
            log.error("The reload is refused, and kinwatch goes on with the old %s: %s", what, refusal)
        else:
            log.info("Reloaded the %s", what)
        return refusal

    def prepare(self, runtime: Runtime) -> None:
        """Write the config's copy before it is in force, so that keeping it later takes only a rename."""
        with self._copying, suppress(OSError):
            self._prepare(runtime)

    def confirm(self, runtime: Runtime) -> None:
        """Begin to find out whether a runtime that has just been swapped in reaches its broker."""
        supervised(phrase("part.config_check"), partial(self._confirm, runtime), runtime.retiring).start()

    def stop(self) -> None:
        """A daemon that is stopped the moment it has connected must keep its config too."""
        if self.health.runtime.reached_broker.is_set():
            with suppress(OSError):
                self._commit(self.health.runtime)

    def _read_config(self, old: Config) -> Config:
        new = load_config(self.config_path)
        if Path(new.state_dir).resolve() != Path(old.state_dir).resolve():
            raise InputError(
                "`state_dir` cannot change in a reload; stop kinwatch, move the folder, and start it"
            )
        if new.mqtt != old.mqtt and self.health.links.is_online and (mistake := _unreachable(new.mqtt)):
            raise InputError(mistake)
        return new

    def _replace(self, read_config: Callable[[], Config], mistakes: tuple[str, ...] = ()) -> str | None:
        """Returns why not, if it is refused. With `mistakes`, what is broken may be left out."""
        try:
            runtime = self.builder.build(read_config(), self.health.runtime, is_lenient=bool(mistakes))
            runtime = replace(runtime, mistakes=mistakes)
            self.prepare(runtime)
            self.health.calls.ask(partial(self.swap, runtime)).result()
        except InputError as error:
            return str(error)
        except Exception as error:  # its text might hold a secret
            note_failure(phrase("part.reload"), error)
            return f"it failed with {type(error).__name__}, which is a bug; restart kinwatch"
        self.health.links.wait_until_settled()
        return None

    def _confirm(self, runtime: Runtime) -> None:
        recall = cache(self.builder.last_config.recall)
        while not runtime.reached_broker.wait(_RETRY_S):
            if runtime.retiring.is_set():
                return
            if earlier := recall():
                if earlier.mqtt == runtime.config.mqtt:
                    break  # these settings have reached their broker before
                self._fall_back(runtime, earlier.mqtt)
        self._keep(runtime)
        while runtime.mistakes and (wanted := self._wanted):
            if runtime.retiring.wait(_RETRY_NEW_BROKER_S):
                return
            self._go_forward(runtime, wanted)

    def _prepare(self, runtime: Runtime) -> None:
        if not runtime.mistakes and runtime is not self._prepared:
            self._prepared = None
            self.builder.last_config.prepare(runtime.config, runtime.models.positions)
            self._prepared = runtime

    def _commit(self, runtime: Runtime) -> None:
        """Only a config that runs whole is worth going back to."""
        with self._copying:
            self._prepare(runtime)
            if runtime is self._prepared:
                self.builder.last_config.commit()

    def _keep(self, runtime: Runtime) -> None:
        failures = FaultLog("Cannot keep a copy of the config", "A copy of the config is kept")
        while not runtime.retiring.is_set():
            try:
                self._commit(runtime)
                return
            except OSError as error:
                failures.note(f"{error.strerror}; trying again")
                runtime.retiring.wait(_RETRY_S)

    def _fall_back(self, runtime: Runtime, earlier: Mqtt) -> None:
        """Watch on the last `[mqtt]` settings, if they work and the new ones do not."""
        if _unreachable(earlier) or not (mistake := _unreachable(runtime.config.mqtt)):
            return
        with self._lock:
            if runtime is self.health.runtime and not runtime.reached_broker.is_set():
                log.error("%s. Until then kinwatch watches with the last settings that worked", mistake)
                self._wanted = None if runtime.mistakes else runtime.config
                config = msgspec.structs.replace(runtime.config, mqtt=earlier)
                self._replace(lambda: config, (mistake, *runtime.mistakes))

    def _go_forward(self, runtime: Runtime, wanted: Config) -> None:
        """The new broker may only have been slower than the old one to start after a power cut."""
        if not _unreachable(wanted.mqtt):
            with self._lock:
                if runtime is self.health.runtime and not self._replace(lambda: wanted):
                    self._wanted = None


def _unreachable(settings: Mqtt) -> str | None:
    """The mistake, if these settings give no connection."""
    cause = try_broker(settings, status_topic(gateway_name(settings)))
    return cause and (
        f"the new `mqtt` settings reach no broker at {settings.host}:{settings.port} ({cause}); "
        "correct them, or start that broker first"
    )
