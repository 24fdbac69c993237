"""A plan as the text of a config, with comments."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kinwatch.installed import INSTALLED_STATE, is_installed
from kinwatch.outputs.wording import one_line
from kinwatch.setup.found import FoundDevice
from kinwatch.setup.plan import SetupChoices

_HINTS = {
    "position": '"waist"   # or "wrist" or "pocket": falls are judged by where it is worn',
    "room": '"hall"   # named in alarms',
}


def draft(plan: SetupChoices, path: Path) -> str:
    return "\n\n".join("\n".join(lines) for lines in _blocks(plan, path)) + "\n"


def _blocks(plan: SetupChoices, path: Path) -> Iterator[Iterable[str]]:
    yield (
        "# Drafted by `kinwatch init`. After any change, run `kinwatch check`.",
        "# docs/configuration.md lists every key.",
    )
    yield (
        *_keys(
            {"state_dir": str(INSTALLED_STATE) if is_installed(path) else "state", "timezone": plan.timezone}
        ),
        *([] if plan.timezone else ['# timezone = "Europe/London"   # default: the system\'s']),
    )
    yield "[mqtt]", *_keys(plan.mqtt)
    yield (
        "[[residents]]",
        *_keys({"id": plan.id, "name": plan.name}),
        f"pets = {_value(plan.pets)}   # if true, a motion, presence or bed sensor needs `pet_safe = true`",
    )
    taken: Counter[str] = Counter()
    for found in sorted(plan.devices, key=lambda each: (bool(each.doubt), not each.is_wearable)):
        yield _device(found, taken)
    yield (
        "# docs/rules.md has rules to add, such as a door opened at night or a long stay in the bathroom.",
    )
    if plan.bridged:
        yield (
            "# `kinwatch bridge` passes this wearable on to the broker.",
            "[[bridge.devices]]",
            *_keys(plan.bridged),
        )
    yield (
        "# Who is told: one table for each carer, with any Apprise URL (docs/destinations.md).",
        *(
            []
            if plan.notify
            else ["# [[notify]]", '# name = "Tom"', '# url = "ntfys://ntfy.example.org/topic"']
        ),
    )
    for url in plan.notify:
        yield "[[notify]]", *_keys({"url": url})
    heartbeat = "[heartbeat]", *_keys({"url": plan.heartbeat or "https://example.org/ping"})
    yield (
        "# A service outside the house that tells you when kinwatch goes silent, as in a power cut.",
        *(heartbeat if plan.heartbeat else _commented(heartbeat)),
    )
    for reason, names in plan.unused_by_reason.items():
        yield _commented([f"Found and not used: {reason}.", *(f"  {name}" for name in names)])


def _device(found: FoundDevice, taken: Counter[str]) -> Iterable[str]:
    table = found.table | {"name": _unique(found.table["name"], taken)}
    lines = [f"[[residents.{'wearables' if found.is_wearable else 'sensors'}]]", *_keys(table)]
    missing = "position" if found.is_wearable else "room"
    hint = [] if missing in table else [f"# {missing} = {_HINTS[missing]}"]
    if found.doubt:
        return _commented([found.origin, f"Left out: {found.doubt}.", *lines, *hint])
    return *_commented([found.origin]), *lines, *hint


def _unique(name: str, taken: Counter[str]) -> str:
    unique = name
    while taken[unique]:
        taken[name] += 1
        unique = f"{name} {taken[name]}"
    taken[unique] += 1
    return unique


def _commented(lines: Iterable[str]) -> list[str]:
    """A line break in a device's description must not end the comment."""
    return [f"# {line if line.isprintable() else one_line(line)}" for line in lines]


def _keys(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {_value(value)}" for key, value in table.items() if value is not None]


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_keys(value))} }}"
    # JSON's strings, numbers and lists are TOML's too, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
