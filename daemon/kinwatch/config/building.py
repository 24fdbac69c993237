"""The file's tables to a Config: templates are filled in, shared areas are added, wards are looked up."""

from collections import defaultdict
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from kinwatch.config.destinations import DestinationTable
from kinwatch.config.keys import Place, every_key
from kinwatch.config.resident import Resident
from kinwatch.config.root import DESTINATION_KEYS, Config
from kinwatch.config.section import Section
from kinwatch.config.shared import SharedArea
from kinwatch.site.templates import Table, Use, filled_in

MAX_RESIDENTS = 10_000  # shared areas included
_MAX_FILLED_IN = 30_000_000  # characters that templates may add
_MAX_SERVED = 2_000_000  # residents that `wards` may add to all destinations together
_DIVIDE = "divide the site between several gateways, each with its own config"


class Site(Section, frozen=True, kw_only=True):
    templates: dict[str, Table] = msgspec.field(default_factory=dict)
    residents: tuple[Table, ...] = ()
    shared: tuple[Table, ...] = ()


def build_config(tables: Table) -> Config:
    """Raises `ValueError`, with the place as msgspec gives it."""
    site = msgspec.convert({key: tables[key] for key in Site.__struct_fields__ if key in tables}, Site)
    _check_size(site)
    for name, template in site.templates.items():
        _check_template(template, ("residents",), f"templates[{name!r:.70}]")
    residents = [_resident(f"residents[{index}]", each, site) for index, each in enumerate(site.residents)]
    areas = [_area(f"shared[{index}]", each) for index, each in enumerate(site.shared)]
    rest = {key: value for key, value in tables.items() if key not in Site.__struct_fields__}
    stand_ins = [Resident(**asdict(area)) for area in areas]  # msgspec takes no subclass
    config = msgspec.convert(rest | {"residents": [*residents, *stand_ins]}, Config)
    return _with_wards(replace(config, residents=(*residents, *areas)) if areas else config)


def check_headcount(count: int) -> None:
    if count > MAX_RESIDENTS:
        raise ValueError(f"it has {count:,} residents, and the limit is {MAX_RESIDENTS:,}; {_DIVIDE}")


def _check_size(site: Site) -> None:
    check_headcount(len(site.residents) + len(site.shared))
    sizes = {name: len(repr(template)) for name, template in site.templates.items()}
    if sum(sizes.get(str(each.get("template")), 0) for each in site.residents) > _MAX_FILLED_IN:
        raise ValueError(f"its templates would fill over {_MAX_FILLED_IN // 10**6} MB; {_DIVIDE}")


def _check_template(table: Table, place: Place, where: str) -> None:
    """Only its keys, since a resident may complete it. So a misspelt one is named even while it is unused."""
    for key, value in table.items():
        if place == ("residents",) and key in ("id", *Use.__struct_fields__):
            raise ValueError(f"`{key}` is each resident's own; move it to their table - at `$.{where}`")
        if key not in every_key()[place]:
            raise ValueError(f"Object contains unknown field `{key}` - at `$.{where}`")
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict) and (*place, key) in every_key():
                _check_template(each, (*place, key), f"{where}.{key}")


def _resident(place: str, table: Table, site: Site) -> Resident:
    own = {key: value for key, value in table.items() if key not in Use.__struct_fields__}
    try:
        if len(own) < len(table):
            use = msgspec.convert({key: table[key] for key in table.keys() - own.keys()}, Use)
            own = filled_in(own, use, site.templates)
        return msgspec.convert(own, Resident)
    except ValueError as error:
        raise _placed(error, place, table) from error


def _area(place: str, table: Table) -> Resident:
    try:
        return msgspec.convert(table, SharedArea).as_resident()
    except ValueError as error:
        raise _placed(error, place, table) from error


def _placed(error: ValueError, place: str, table: Table) -> ValueError:
    """Among a hundred residents, a number alone finds nobody."""
    cause, _, within = str(error).partition(" - at `$")
    known = ", ".join(f"{key} {table[key]!r:.70}" for key in ("id", "template") if key in table)
    whose = f" ({known})" if known else ""
    return ValueError(f"{cause} - at `$.{place}{within.removesuffix('`')}{whose}`")


def _with_wards(config: Config) -> Config:
    """Each destination's `residents` gains those of its wards, so nothing else need know of wards."""
    members: dict[str | None, set[str]] = defaultdict(set)
    for resident in config.residents:
        members[resident.ward].add(resident.id)

    @cache  # a ward's carers share one set
    def served(residents: frozenset[str] | None, wards: frozenset[str]) -> frozenset[str]:
        return frozenset(residents or ()).union(*(members[ward] for ward in wards))

    def widened(table: DestinationTable) -> Any:
        return replace(table, residents=served(table.residents, table.wards)) if table.wards else table

    if not any(table.wards for _, table in config.destinations):
        return config
    choices = {(table.residents, table.wards) for _, table in config.destinations}
    if sum(len(members[ward]) for _, wards in choices for ward in wards or ()) > _MAX_SERVED:
        raise ValueError(f"its destinations' `wards` come to over {_MAX_SERVED:,} residents; {_DIVIDE}")
    return replace(config, **{key: tuple(map(widened, getattr(config, key))) for key in DESTINATION_KEYS})
