"""A daemon as a verb finds it: running or not, with a store or not yet."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from kinwatch.errors import InputError
from kinwatch.outputs.messages import alarm_message
from kinwatch.service.config_file import load_config
from kinwatch.service.control import Request, ask_daemon
from kinwatch.service.database import FILE_NAME, DamagedError, Reader, reading
from kinwatch.service.state_dir import is_claimed


def fail(message: str) -> NoReturn:
    """Exit status 1: the call was right, but it could not be carried out."""
    raise SystemExit(f"kinwatch: {message}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


class Site:
    def __init__(self, config_path: Path) -> None:
        self.config = load_config(config_path)
        self.folder = Path(self.config.state_dir)
        self.store_path = self.folder / FILE_NAME
        self.residents = [resident.id for resident in self.config.residents]
        with self.reaching_folder():
            self.is_running = is_claimed(self.folder)

    def ask(self, request: Request) -> Any:
        if not self.is_running:
            fail(f"the daemon is not running on {self.folder}, so nothing was done; start it first")
        try:
            return ask_daemon(self.folder, request)
        except PermissionError:
            fail(f"{self.folder} belongs to another user; run this as the service's user, or with sudo")
        except OSError:
            fail("the daemon is running but does not answer; if it is not just starting, read its log")

    def open_alarms(self) -> list[dict[str, Any]]:
        """From the daemon if it runs, since it knows even those that a failing disk does not."""
        if self.is_running:
            states = self.ask(Request("status"))["residents"].values()
            return [alarm for state in states for alarm in state["alarms"]]
        with self.store() as store:
            return [alarm_message(alarm, self.config.zone) for alarm in store.open_alarms()] if store else []

    def history(self, resident: str | None = None) -> Iterator[dict[str, Any]]:
        """Each change of each alarm, oldest first."""
        zone = self.config.zone
        with self.store() as store:
            for alarm in store.changes() if store else ():
                if resident in (None, alarm.resident):
                    yield alarm_message(alarm, zone)

    def check_resident(self, resident: str | None) -> None:
        """One who has left the config may still be in the store."""
        if resident not in (None, *self.residents) and not any(self.history(resident)):
            raise InputError(f"there is no resident {resident!r}; give one of {', '.join(self.residents)}")

    @contextmanager
    def store(self) -> Iterator[Reader | None]:
        """None if the daemon has never run here."""
        with self.reaching_folder():
            if not self.store_path.exists():
                yield None
                return
            try:
                with reading(self.store_path) as reader:
                    yield reader
            except DamagedError:
                fail(f"{self.store_path} is damaged; the daemon sets it aside when it next starts")
            except sqlite3.Error as error:
                fail(f"{self.store_path} cannot be read ({error}); run this as the service's user")

    @contextmanager
    def reaching_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fail(f"{error.filename or self.folder}: {error.strerror}; check `state_dir`, and who may use it")
