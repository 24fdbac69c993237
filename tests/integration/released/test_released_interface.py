"""What each release's manual names, as tests/fixtures/make_interface.py listed it, is still accepted."""

import json
import re
from pathlib import Path

import pytest

from kinwatch.config.keys import choices, every_key
from support.commands import done, kinwatch
from support.stored_home import FIXTURES

NAMES = [json.loads(path.read_text()) for path in sorted(FIXTURES.glob("interface-*/names.json"))]
COMMANDS = sorted({each for names in NAMES for each in names["commands"].items()})
KEYS = sorted({each for names in NAMES for each in names["keys"].items()})


@pytest.mark.parametrize(("command", "flags"), COMMANDS, ids=[command for command, _ in COMMANDS])
def test_a_command_takes_its_flags(command, flags, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    offered = re.findall(r"--[a-z-]+", done(kinwatch(*command.split(), "--help")))
    assert set(flags.split()) <= set(offered)


def test_every_key_is_accepted_with_each_of_its_words():
    assert len(KEYS) > 150
    for name, words in KEYS:
        *place, key = name.split(".")
        assert key in every_key()[tuple(place)], name
        if accepted := choices(tuple(place), key):
            assert set(words.split()) <= set(accepted), name


@pytest.mark.parametrize("example", sorted(FIXTURES.glob("interface-*/*.toml")), ids=lambda each: each.name)
def test_an_example_passes_the_check(example, tmp_path):
    config = Path(tmp_path, "kinwatch.toml")
    config.write_text(example.read_text().replace("example.org", "home.test"))
    assert re.search(r"^ok +config: ", done(kinwatch("check", "--offline", "--config", config)), re.MULTILINE)
