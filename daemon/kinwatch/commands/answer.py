"""`ack`, `resolve`, `cancel`, `mode`, `reload` and `normal`."""

import getpass
import os
import time
from pathlib import Path
from typing import Any, Literal

from kinwatch.commands.installation import Installation, fail, print_json
from kinwatch.commands.status import alarm_lines, mode_words, to_the_minute
from kinwatch.domain.readings import AlarmCommand, MarkCommand, Mode, ModeCommand
from kinwatch.domain.time import HOUR_S
from kinwatch.errors import InputError, PayloadError
from kinwatch.inputs.command import parse_until
from kinwatch.outputs.wording import one_line
from kinwatch.service.control.socket import Request
from kinwatch.text.quantities import counted

_LONGEST_H = 366 * 24


def act_on_alarm(
    config_path: Path, action: Literal["acknowledge", "cancel", "resolve"], alarm_id: str, by: str | None
) -> None:
    by = signature(by)
    site = Installation(config_path)
    states = site.ask(Request("status"))["residents"].values()
    alarm = next((each for state in states for each in state["alarms"] if each["id"] == alarm_id), None)
    if alarm is None:
        raise InputError(f"no open alarm has the id {alarm_id!r}; `kinwatch alarms` lists them")
    if (action, alarm["state"]) == ("acknowledge", "acknowledged"):
        print(alarm_lines(alarm))
        return
    command = AlarmCommand(alarm["resident"], action, alarm_id, by)
    changes = [
        each for each in site.ask(Request("command", alarm=command))["changes"] if each["id"] == alarm_id
    ]
    if not changes:
        fail(f"{alarm_id} was {alarm['state']}, and is unchanged: a suspected fall can only be cancelled")
    print(alarm_lines(changes[-1]))


def set_mode(
    config_path: Path, mode: Mode, resident: str | None, hours: float | None, until: str | None
) -> None:
    site = Installation(config_path)
    resident = site.choose_resident(resident, "mode")
    if (hours is not None) + (until is not None) > (mode != "home"):
        raise InputError("give one of --hours and --until at most, and neither for home, which has no end")
    if hours is not None and not 0 < hours <= _LONGEST_H:
        raise InputError(f"--hours must be above 0, and at most {_LONGEST_H}")
    command = ModeCommand(resident, mode, hours and hours * HOUR_S, _end_wall_s(until, site))
    state = site.ask(Request("command", mode=command))["state"]
    if state is None:
        fail(
            f"the daemon does not watch {resident}; run `kinwatch reload`, so that it reads the config again"
        )
    print(f"{resident} is in {mode_words(state)}.")


def reload(config_path: Path) -> None:
    site = Installation(config_path, tells_mistake=False)  # the daemon's refusal names it
    if refusal := site.ask(Request("reload"))["refusal"]:
        raise InputError(f"the old config goes on: {refusal}")
    site.tell_mistake()  # then it is in another file than the daemon's
    print("Reloaded.")


def _end_wall_s(until: str | None, site: Installation) -> float | None:
    if until is None:
        return None
    try:
        wall_s = parse_until(until, site.zone)
    except PayloadError as error:
        raise InputError(str(error)) from error
    if wall_s <= time.time():
        raise InputError(f"--until {until} has passed; give a later time")
    return wall_s


def signature(by: str | None) -> str | None:
    """Who gives a command: `--by`, or else the user."""
    if by is not None and not (by.isprintable() and len(by) <= 200):
        raise InputError("--by must be one line of up to 200 characters")
    try:
        return by or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None


def show_types(config_path: Path, resident: str | None, *, as_json: bool) -> None:
    types = _types(Installation(config_path), resident)
    if as_json:
        print_json(types)
    else:
        print("\n".join(map(_lines, types)) or "No abnormal activity has been seen.")


def mark(config_path: Path, name: str, resident: str | None, by: str | None, *, is_normal: bool) -> None:
    site = Installation(config_path)
    found = [each for each in _types(site, resident) if name in (str(each["type"]), *each["alarms"])]
    if not found:
        raise InputError(
            f"{name!r} is no type of abnormal activity, nor an alarm of one; see `kinwatch normal list`"
        )
    whose = site.choose_resident(found[0]["resident"] if len(found) == 1 else None, "type")
    site.ask(Request("command", mark=MarkCommand(whose, name, is_normal, signature(by))))
    print("\n".join(_lines(each) for each in _types(site, whose) if each["type"] == found[0]["type"]))


def _types(site: Installation, resident: str | None) -> list[dict[str, Any]]:
    site.check_resident(resident)
    return [each for each in site.ask(Request("types")) if resident in (None, each["resident"])]


def _lines(oddity: dict[str, Any]) -> str:
    by = f" by {one_line(oddity['by'])}" if oddity["by"] else ""
    standing = f"marked as normal{by}" if oddity["normal"] else "gives a notice"
    seen = f"reported {counted(oddity['count'], 'time')}, last at {to_the_minute(oddity['last'])}"
    return f"{oddity['resident']}, type {oddity['type']}: {one_line(oddity['what'])}\n    {standing}; {seen}"
