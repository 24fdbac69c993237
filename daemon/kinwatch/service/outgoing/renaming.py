"""Knows a destination by its address when its name has changed, as when tables with no name are reordered."""

import hashlib
from collections import Counter
from collections.abc import Mapping

import msgspec

from kinwatch.config.delivery import DestinationTable
from kinwatch.service.storage.database import Transaction
from kinwatch.service.storage.store import Store

_SCOPE = "addresses"
_ADDRESS_KEYS = ("url", "host", "port", "account")


def find_renamed(tables: Mapping[str, DestinationTable], store: Store, batch: Transaction) -> dict[str, str]:
    """The new name for each old one that differs. Tables that share an address are known by name alone."""
    before, after = store.read(_SCOPE), {name: _checksum(table) for name, table in tables.items()}
    batch.entries |= {(_SCOPE, name): after.get(name) for name in before.keys() | after.keys()}
    old, new = _by_checksum(before), _by_checksum(after)
    return {name: new[key] for key, name in old.items() if new.get(key, name) != name}


def _checksum(table: DestinationTable) -> bytes:
    """Too short to give away a secret in the address."""
    address = msgspec.json.encode([getattr(table, key, None) for key in _ADDRESS_KEYS])
    return hashlib.sha256(address).digest()[:3]


def _by_checksum(checksums: Mapping[str, bytes]) -> dict[bytes, str]:
    uses = Counter(checksums.values())
    return {key: name for name, key in checksums.items() if uses[key] == 1}
