"""What an output keeps in the store, such as the tokens of ntfy's buttons."""

from collections.abc import ItemsView, Iterator, MutableMapping
from typing import Any

import msgspec

from kinwatch.storage.database import Transaction
from kinwatch.storage.store import Store

MEMORY_SCOPE = "memory/"


class StoredMemory(MutableMapping[str, Any]):
    """One output's JSON values. A write returns once it is on the disk, or the disk has failed or stalled."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._scope = MEMORY_SCOPE + name

    def __getitem__(self, key: str) -> Any:
        return msgspec.json.decode(self._store.read(self._scope)[key])

    def __setitem__(self, key: str, value: Any) -> None:
        self._store.commit(Transaction(entries={(self._scope, key): msgspec.json.encode(value)}))

    def __delitem__(self, key: str) -> None:
        self._store.commit(Transaction(entries={(self._scope, key): None}))

    def __iter__(self) -> Iterator[str]:
        return iter(self._store.read(self._scope))

    def __len__(self) -> int:
        return len(self._store.read(self._scope))

    def items(self) -> ItemsView[str, Any]:
        """Of a copy, since another thread may delete a key meanwhile."""
        return {key: msgspec.json.decode(each) for key, each in self._store.read(self._scope).items()}.items()
