"""A reload. The new plan is made and tried off the engine's thread, which only takes it up, between steps."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kinwatch.config import Config
from kinwatch.config.file import load_config
from kinwatch.domain.topics import status_topic
from kinwatch.errors import InputError
from kinwatch.service.health import HealthMonitor
from kinwatch.service.runtime import Runtime, RuntimeBuilder
from kinwatch.system.mqtt.client import gateway_name
from kinwatch.system.mqtt.connection import try_broker
from kinwatch.system.systemd import Notifier
from kinwatch.system.threads import note_failure, supervised

log = logging.getLogger(__name__)


@dataclass
class Reloader:
    config_path: Path | None  # None keeps the config that it was given
    planner: RuntimeBuilder
    checkup: HealthMonitor
    notifier: Notifier
    adopt: Callable[[Runtime], None]
    keep_config: Callable[[], None]
    is_wanted: bool = False  # a signal handler may set this
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)

    def start_if_wanted(self) -> None:
        if self.is_wanted:
            self.is_wanted = False
            supervised("reload", self.reload).start()

    def reload(self) -> str | None:
        """Read the config, its secrets and the models again. Returns why not, if the old ones stay."""
        with self._one_at_a_time:
            self.notifier.reloading()
            refusal = self._attempt(self.config_path)
            self.notifier.ready(self.checkup.inbox.ask(partial(self.checkup.note_reload, refusal)).result())
            if refusal:
                log.error("The reload is refused, and the old config goes on: %s", refusal)
            else:
                log.info("Reloaded the config")
            return refusal

    def reload_models(self) -> str | None:
        """Likewise, but with the config that is running, whatever its file now says."""
        with self._one_at_a_time:
            if refusal := self._attempt(None):
                log.error("The models stay as they were: %s", refusal)
            else:
                log.info("Reloaded the models")
            return refusal

    def _attempt(self, config_path: Path | None) -> str | None:
        running = self.checkup.plan
        try:
            if config_path:
                plan = self.planner.make(load_config(config_path), running)
            else:
                plan = self.planner.with_new_models(running)
            self._check_move(running.config, plan.config)
            self.checkup.inbox.ask(partial(self._take_up, plan)).result()
        except InputError as error:
            return str(error)
        except Exception as error:  # its text might hold a secret
            note_failure("reload", error)
            return f"it failed with {type(error).__name__}, which is a bug; restart kinwatch"
        self.keep_config()
        self.checkup.links.wait_until_settled()
        return None

    def _check_move(self, old: Config, new: Config) -> None:
        if Path(new.state_dir).resolve() != Path(old.state_dir).resolve():
            raise InputError(
                "`state_dir` cannot change in a reload; stop kinwatch, move the folder, and start it"
            )
        is_leaving_a_working_broker = new.mqtt != old.mqtt and self.checkup.links.is_online
        if is_leaving_a_working_broker and (
            cause := try_broker(new.mqtt, status_topic(gateway_name(new.mqtt)))
        ):
            raise InputError(
                f"the new `mqtt` settings reach no broker at {new.mqtt.host}:{new.mqtt.port} ({cause}); "
                "correct them, or start that broker first"
            )

    def _take_up(self, plan: Runtime) -> None:
        """On the engine's thread, so that no alarm can open between this check and the change."""
        for resident in sorted(self.checkup.plan.residents - plan.residents):
            for alarm in self.checkup.engine.status(resident).alarms:
                if alarm.severity == "emergency":
                    raise InputError(
                        f"{resident} would no longer be watched, but has an open emergency; "
                        f"resolve or cancel {alarm.id} first"
                    )
        self.adopt(plan)
