"""A destination's `wards`: it serves every resident of those wards."""

from collections import defaultdict
from functools import cache
from typing import Any

from msgspec.structs import replace

from kinwatch.config.building import DIVIDE
from kinwatch.config.destinations import DestinationTable
from kinwatch.config.root import DESTINATION_KEYS, Config

_MAX_SERVED = 2_000_000  # residents that `wards` may add to all destinations together


def with_wards(config: Config) -> Config:
    """Each destination's `residents` gains those of its wards, so nothing else need know of wards."""
    members: dict[str | None, set[str]] = defaultdict(set)
    for resident in config.residents:
        members[resident.ward].add(resident.id)

    @cache  # a ward's carers share one set
    def served(residents: frozenset[str] | None, wards: frozenset[str]) -> frozenset[str]:
        return frozenset(residents or ()).union(*(members[ward] for ward in wards))

    def widened(table: DestinationTable) -> Any:
        return replace(table, residents=served(table.residents, table.wards)) if table.wards else table

    choices = {(table.residents, table.wards) for _, table in config.destinations}
    if sum(len(members[ward]) for _, wards in choices for ward in wards or ()) > _MAX_SERVED:
        raise ValueError(f"its destinations' `wards` come to over {_MAX_SERVED:,} residents; {DIVIDE}")
    return replace(config, **{key: tuple(map(widened, getattr(config, key))) for key in DESTINATION_KEYS})
