"""`[templates.NAME]`: what many residents have in common. It is filled in before any key is checked."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import field

from kinwatch.config.building import DIVIDE, Site, Table
from kinwatch.config.keys import Place, every_key
from kinwatch.config.section import Section, check_name

_MAX_FILLED_IN = 30_000_000  # characters that templates may add
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)\}")
_MATCHED_BY = {"wearables": "name", "sensors": "name", "rules": "kind"}
_OWN_VALUES = ("id", "ward")


class Use(Section, frozen=True, kw_only=True):
    """The keys of a resident that say how to fill a template in."""

    template: str
    values: dict[str, str | int] = field(default_factory=dict)  # for placeholders besides {id} and {ward}
    without: tuple[str, ...] = ()  # devices by name and rules by kind

    def __post_init__(self) -> None:
        for key, value in self.values.items():
            if key in _OWN_VALUES:
                raise ValueError(f"`values.{key}` would hide the resident's own `{key}`; remove it")
            check_name(f"values.{key}", str(value))


def check_templates(site: Site) -> None:
    sizes = {name: len(repr(template)) for name, template in site.templates.items()}
    if sum(sizes.get(str(each.get("template")), 0) for each in site.residents) > _MAX_FILLED_IN:
        raise ValueError(f"its templates would fill over {_MAX_FILLED_IN // 10**6} MB; {DIVIDE}")
    for name, template in site.templates.items():
        _check_template(template, ("residents",), f"templates[{name!r:.70}]")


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


def filled_in(written: Table, templates: Mapping[str, Table]) -> Table:
    """A resident's table in full. Their own keys win, one by one, also inside a device or a rule."""
    own = {key: value for key, value in written.items() if key not in Use.__struct_fields__}
    if len(own) == len(written):
        return own
    use = msgspec.convert({key: written[key] for key in written.keys() - own.keys()}, Use)
    if use.template not in templates:
        raise ValueError(
            f"there is no template {use.template!r}; add [templates.{use.template}], or correct it"
        )
    template = _without_unwanted(templates[use.template], use)
    table = _merged(template, own)
    values = {"id": own.get("id"), **use.values}
    _check_length("id", values["id"])
    values["ward"] = _substituted(table.get("ward"), values)
    _check_length("ward", values["ward"])
    return {key: _substituted(value, values) for key, value in table.items()}


def _check_length(key: str, value: Any) -> None:
    """Before it is copied into every placeholder."""
    if len(str(value)) > 200:
        raise ValueError(f"`{key}` is over 200 characters long; shorten it")


def _without_unwanted(template: Table, use: Use) -> Table:
    kept, unknown, without = dict(template), set(use.without), set(use.without)
    for key, label in _MATCHED_BY.items():
        if _is_tables(template.get(key)):
            kept[key] = [each for each in template[key] if str(each.get(label)) not in without]
            unknown -= {str(each.get(label)) for each in template[key]}
    if unknown:
        raise ValueError(
            f"`without` has {min(unknown)!r}, which is not in template {use.template!r}; correct it"
        )
    return kept


def _substituted(value: Any, values: Mapping[str, Any]) -> Any:
    def replacement(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        if values.get(found[1]) is None:
            key = found[1] if found[1] in _OWN_VALUES else f"values.{found[1]}"
            raise ValueError(f"there is no `{key}` to fill {found[0]} in with; add it, or double the braces")
        return str(values[found[1]])

    if isinstance(value, dict):
        return {key: _substituted(each, values) for key, each in value.items()}
    if isinstance(value, list):
        return [_substituted(each, values) for each in value]
    return _PLACEHOLDER.sub(replacement, value) if isinstance(value, str) else value


def _merged(common: Table, own: Table) -> Table:
    merged = common | own
    for key in common.keys() & own.keys():
        if isinstance(common[key], dict) and isinstance(own[key], dict):
            merged[key] = _merged(common[key], own[key])
        elif key in _MATCHED_BY and _is_tables(common[key]) and _is_tables(own[key]):
            merged[key] = _merged_lists(common[key], own[key], _MATCHED_BY[key])
    return merged


def _merged_lists(common: list[Table], own: list[Table], label: str) -> list[Table]:
    """The resident's first with a label changes the template's first, and so on. The rest are added."""
    merged = list(common)
    unchanged: dict[str, list[int]] = {}
    for index, table in reversed(list(enumerate(common))):
        unchanged.setdefault(str(table.get(label)), []).append(index)
    for table in own:
        if places := unchanged.get(str(table.get(label))):
            index = places.pop()
            merged[index] = _merged(merged[index], table)
        else:
            merged.append(table)
    return merged


def _is_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)
