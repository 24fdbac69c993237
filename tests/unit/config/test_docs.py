"""The manual against the code."""

import json
import re
from pathlib import Path

import pytest
import typer

from kinwatch.cli.main import app
from kinwatch.config.file import parse_config
from kinwatch.config.keys import choices, every_key

DOCS = Path(__file__).parents[3] / "docs"


def documented():
    """Each row of the reference, as its default and the whole row, by table and key."""
    rows = {}
    for section in re.split(r"\n#+ ", (DOCS / "reference/configuration.md").read_text()):
        tables = re.findall(r"`\[+([\w.]+)]+`", section.partition("\n")[0])
        for row in re.finditer(r"^\| `(\w+)` \| (.*?) \|.*", section, re.MULTILINE):
            for place in [tuple(each.split(".")) for each in tables] or [()]:
                rows[place, row[1]] = row[2], row[0]
    return rows


def declared():
    """Less tables, secrets' two forms, and an area's sensors and rules, which are a resident's."""
    tables = {
        place: keys
        for place, keys in every_key().items()
        if keys.keys() != {"file", "credential"}
        and place[:2] not in (("shared", "sensors"), ("shared", "rules"))
    }
    inner = {*tables, ("shared", "sensors"), ("shared", "rules")}
    return {
        (p, key): fields
        for p, keys in tables.items()
        for key, fields in keys.items()
        if (*p, key) not in inner
    }


def test_the_reference_has_every_key_and_no_other():
    assert documented().keys() ^ declared().keys() == set(), "update docs/reference/configuration.md"


def test_the_reference_gives_each_default():
    rows, wrong = documented(), []
    for (place, key), fields in declared().items():
        for field in fields if (place, key) in rows else ():
            default = field.default
            if field.required:
                wanted = "none" if key == "template" else "required"  # only `values` and `without` need it
            elif default and isinstance(default, tuple) and set(default) == set(choices(place, key)):
                wanted = "all"
            elif isinstance(default, str | int | float) or (isinstance(default, tuple) and default):
                wanted = f"`{json.dumps(default).removesuffix('.0')}`"
            else:
                continue
            if wanted not in rows[place, key][0]:
                wrong.append((place, key, wanted))
    assert not wrong


HOME = """
[[residents]]
id = "ann"
sensors = [
    { name = "door", kind = "exit_door", topic = "door" },
    { name = "stove", kind = "motion", room = "kitchen", topic = "stove" },
]
"""


@pytest.mark.parametrize(
    ("page", "start"),
    [("reference/configuration.md", ""), ("reference/care-homes.md", ""), ("reference/alarms.md", HOME)],
)
def test_a_pages_examples_load(page, start):
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert examples
    assert parse_config(start + "".join(examples), Path(page)).residents[0].id == "ann"


@pytest.mark.parametrize("command", ["init", "check"])
def test_each_flag_is_in_the_manual(command):
    flags = {flag for each in typer.main.get_command(app).commands[command].params for flag in each.opts}
    assert flags - set(re.findall(r"--[a-z-]+", (DOCS / "reference/commands.md").read_text())) == set()
