"""msgspec's messages in the config's terms, each with a remedy."""

import re
from difflib import get_close_matches

from kinwatch.config.keys import Place, choices, every_key

_KEYS = "docs/reference/configuration.md lists every key"
_TYPES = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def explain(message: str) -> str:
    cause, found, where = message.rpartition(" - at `$.")
    cause, where = (cause, where.removesuffix("`")) if found else (message, "")
    path = where.partition(" (")[0]
    place = tuple(re.findall(r"\w+", re.sub(r"\[.*?\]", "", path[:1000])))
    if place[:1] == ("templates",):
        place = ("residents", *place[1:])
    if key := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        cause = f"unknown key {key[1]!r:.80}; {_for_key(place, key[1])}"
    elif key := re.fullmatch(r"Object missing required field `(.*)`", cause):
        cause = f"the key {key[1]!r} is missing; add it"
    elif value := re.fullmatch(r"Invalid (?:enum )?value (.*)", cause, re.DOTALL):
        words = choices(place[:-1], place[-1]) if place else []
        cause = f"unknown value {value[1]:.80}; " + (f"use one of {', '.join(words)}" if words else _KEYS)
    elif types := re.fullmatch(r"Expected `([^`]*)`, got `(\w+)`", cause):
        wanted = [each for each in types[1].split(" | ") if each != "null"]
        cause = (
            f"it must be {' or '.join(_TYPES.get(each, each) for each in wanted)}, "
            f"not {_TYPES.get(types[2], f'a {types[2]}')}; {_for_type(place, wanted[0], types[2])}"
        )
    elif cause.startswith("Expected"):
        cause = f"{cause}; {_KEYS} with its values"
    return f"{where}: {cause}" if where else cause


def _for_key(place: Place, key: str) -> str:
    tables = every_key()
    known = {*tables.get(place, ()), *(() if place else ("shared", "templates"))}
    if key in known:
        return "it does not apply to this `kind`, so remove it"
    if place and key in tables[()]:
        return "it belongs at the top of the file, above the first [table]"
    if near := get_close_matches(key[:80].lower(), sorted(known), 1, cutoff=0.7):
        return f"did you mean {near[0]!r}?"
    if home := next((each for each, keys in tables.items() if key in keys), None):
        return f"it belongs in the table {'.'.join(home)}, so move it there"
    return f"check its spelling and its table ({_KEYS})"


def _for_type(place: Place, wanted: str, got: str) -> str:
    if (wanted, got) == ("array", "object"):
        return f"write its heading with double brackets: [[{'.'.join(place)}]]"
    if (wanted, got) == ("object", "array"):
        return f"write its heading with single brackets: [{'.'.join(place)}]"
    if wanted == "array" and place not in every_key():
        return "put it in [ ]"
    if wanted == "str" and got not in ("array", "object"):
        return "put it in quotes"
    if wanted in ("int", "float", "bool") and got == "str":
        return "write it with no quotes and no unit"
    return f"{_KEYS} with its values"
