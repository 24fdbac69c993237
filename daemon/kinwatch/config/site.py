"""The file's tables to a Config: templates are filled in, shared areas join the residents, wards are looked up."""

from collections import defaultdict
from typing import Any

import msgspec
from msgspec.structs import replace

from kinwatch.config.delivery import DestinationTable
from kinwatch.config.resident import Resident
from kinwatch.config.root import DESTINATION_KEYS, Config
from kinwatch.config.section import Section
from kinwatch.config.shared import SharedArea
from kinwatch.config.templates import Table, Use, filled_in

MAX_RESIDENTS = 10_000  # shared areas included
_MAX_FILLED_IN = 30_000_000  # characters that templates may add


class Site(Section, frozen=True, kw_only=True):
    templates: dict[str, Table] = msgspec.field(default_factory=dict)
    residents: tuple[Table, ...] = ()
    shared: tuple[Table, ...] = ()


def build_config(tables: Table) -> Config:
    """Raises `ValueError`, with the place as msgspec gives it."""
    site = msgspec.convert({key: tables[key] for key in Site.__struct_fields__ if key in tables}, Site)
    _check_size(site)
    residents = [_resident(f"residents[{index}]", each, site) for index, each in enumerate(site.residents)]
    for index, table in enumerate(site.shared):
        try:
            residents.append(msgspec.convert(table, SharedArea).as_resident())
        except ValueError as error:
            raise _placed(error, f"shared[{index}]", table) from error
    rest = {key: value for key, value in tables.items() if key not in Site.__struct_fields__}
    return _with_wards(msgspec.convert(rest | {"residents": residents}, Config))


def _check_size(site: Site) -> None:
    remedy = "divide the site between several gateways, each with its own config"
    if (count := len(site.residents) + len(site.shared)) > MAX_RESIDENTS:
        raise ValueError(f"it has {count:,} residents, and the limit is {MAX_RESIDENTS:,}; {remedy}")
    sizes = {name: len(repr(template)) for name, template in site.templates.items()}
    if sum(sizes.get(str(each.get("template")), 0) for each in site.residents) > _MAX_FILLED_IN:
        raise ValueError(f"its templates would fill over {_MAX_FILLED_IN // 10**6} MB; {remedy}")


def _resident(place: str, table: Table, site: Site) -> Resident:
    own = {key: value for key, value in table.items() if key not in Use.__struct_fields__}
    try:
        if len(own) < len(table):
            use = msgspec.convert({key: table[key] for key in table.keys() - own.keys()}, Use)
            own = filled_in(own, use, site.templates)
        return msgspec.convert(own, Resident)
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

    def widened(table: DestinationTable) -> Any:
        if table.wards is None:
            return table
        return replace(
            table, residents=frozenset(table.residents or ()).union(*map(members.__getitem__, table.wards))
        )

    if not any(table.wards for _, table in config.destinations):
        return config
    return replace(config, **{key: tuple(map(widened, getattr(config, key))) for key in DESTINATION_KEYS})
