"""A config without its one mistake, for a start that has no earlier config to go back to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from kinwatch.config import Config
from kinwatch.errors import InputError
from kinwatch.service.config_file import parse_config

_MAX_BYTES = 30_000  # since it is parsed once for each line
_HEADING = re.compile(r"\s*\[+\s*([\w.]+)")
# Without one of these kinwatch would tell or show more than was meant. None takes the whole table out.
_SAFEST = {
    "private": "private = true",
    "record_events": "record_events = false",
    "tls": "tls = true",
    "ca_file": None,
    "residents": None,
    "wards": None,
    "template": None,
}


def salvage_config(path: Path, *, needs_residents: bool = True) -> Config | None:
    """With one line left out if that is enough, or else one table."""
    with suppress(OSError):
        if path.stat().st_size <= _MAX_BYTES:
            lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            for rest in _with_less(lines):
                with suppress(InputError):
                    return parse_config("\n".join(rest), path, needs_residents=needs_residents)
    return None


def _with_less(lines: list[str]) -> Iterator[list[str]]:
    headings = {at: found[1] for at, line in enumerate(lines) if (found := _HEADING.match(line))}
    for at, line in enumerate(lines):
        if at not in headings and (key := re.match(r"[^#\w]*(\w*)", line)) and line.strip()[:1] not in "#":
            guard = get_close_matches(key[1].lower(), _SAFEST, n=1, cutoff=0.65)
            if (stand_in := _SAFEST[guard[0]] if guard else "") is not None:
                yield [*lines[:at], stand_in, *lines[at + 1 :]]
    for at, name in reversed(headings.items()):  # so that a device goes before its resident does
        ends = (later for later, other in headings.items() if later > at and not other.startswith(f"{name}."))
        yield [*lines[:at], *lines[next(ends, len(lines)) :]]
