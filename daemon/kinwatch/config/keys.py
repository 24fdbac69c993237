"""Every key that the file may hold, read from the tables' own types."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from msgspec import inspect

from kinwatch.config.root import Config

Place = tuple[str, ...]  # such as ("residents", "sensors")


@cache
def every_key() -> dict[Place, dict[str, list[inspect.Field]]]:
    """By table and key. Where a table has several kinds, as rules do, a key has a field from each."""
    from kinwatch.site.shared import SharedArea
    from kinwatch.site.templates import Use

    tables: dict[Place, dict[str, list[inspect.Field]]] = defaultdict(lambda: defaultdict(list))
    for start, section in (((), Config), (("residents",), Use), (("shared",), SharedArea)):
        for place, field in _fields(start, inspect.type_info(section)):
            tables[place][field.encode_name].append(field)
    return {place: dict(keys) for place, keys in tables.items()}


def choices(place: Place, key: str) -> list[str]:
    """The words that a key takes, if it takes only some."""
    types = (each for field in every_key().get(place, {}).get(key, ()) for each in _within(field.type))
    words = (str(word) for each in types if isinstance(each, inspect.LiteralType) for word in each.values)
    return list(dict.fromkeys(words))


def _fields(place: Place, holder: inspect.Type) -> Iterator[tuple[Place, inspect.Field]]:
    for table in _within(holder):
        if isinstance(table, inspect.StructType):
            if table.tag_field:
                tag = inspect.LiteralType((str(table.tag),))
                yield place, inspect.Field(table.tag_field, table.tag_field, tag)
            for field in table.fields:
                yield place, field
                yield from _fields((*place, field.encode_name), field.type)


def _within(holder: inspect.Type) -> Iterator[inspect.Type]:
    """What is left once unions and lists are opened."""
    if isinstance(holder, inspect.UnionType):
        for each in holder.types:
            yield from _within(each)
    elif isinstance(holder, inspect.CollectionType):
        yield from _within(holder.item_type)
    else:
        yield holder
