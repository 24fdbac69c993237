"""A small file never costs much: whatever would grow by the square of its size is refused."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinwatch.config.file import MAX_KEY_PARTS, check_key_depth, parse_config
from kinwatch.errors import InputError

BUTTON = 'sensors = [{ name = "b", kind = "sos", topic = "b/{id}" }]\n'


def parse(text):
    return parse_config(text, Path("site.toml"))


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[{}]]", "x = {{ {} = 1 }}", "x = ['#', {{ {} = 1 }}]"])
@pytest.mark.parametrize("part", ["a", " a\t", '"a"', "'\\'", '"\\""', '"#"', '""'])
def test_a_long_dotted_key_is_refused_before_the_file_is_parsed(monkeypatch, form, part):
    monkeypatch.setattr(tomllib, "loads", pytest.fail)
    with pytest.raises(InputError, match="line 2 has over 16 words joined by dots"):
        parse("# Ann's\n" + form.format(".".join([part] * 50_000)))


PIECES = st.lists(st.sampled_from(["a." * 20, '"', "'", "\\", "#", "\n", " "]), max_size=8).map("".join)


@given(PIECES, st.sampled_from(['x = "{}"', "x = '{}'", 'x = """{}"""', "x = '''{}'''", "# {}"]))
def test_dots_in_strings_and_comments_neither_count_nor_hide_a_key(content, form):
    text = form.format(content)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        text = f"x = {json.dumps(content)}"
    check_key_depth(f"{text}\n{'k.' * (MAX_KEY_PARTS - 1)}k = 1")
    with pytest.raises(ValueError, match="joined by dots"):
        check_key_depth(f"{text}\n{'k.' * MAX_KEY_PARTS}k = 1")


@pytest.mark.parametrize("own", [f'id = "{"a" * 50_000}"', f'id = "a"\nward = "{"w" * 50_000}"'], ids=len)
def test_a_long_value_is_refused_before_it_fills_placeholders(own):
    with pytest.raises(InputError, match="over 200 characters long"):
        parse(f'[templates.t]\nname = "{"{id}{ward}" * 100}"\n[[residents]]\ntemplate = "t"\n{own}')


def test_rules_are_counted_before_each_is_held_against_every_sensor():
    rules = '{ kind = "not_up" },' * 101
    with pytest.raises(InputError, match="101 rules; keep at most 100"):
        parse(f'[[residents]]\nid = "a"\n{BUTTON}rules = [{rules}]')


def test_wards_cannot_multiply_destinations_by_residents():
    text = f'[templates.t]\nward = "East"\n{BUTTON}'
    for n in range(1500):
        text += f'[[residents]]\nid = "r{n}"\ntemplate = "t"\n'
        text += f'[[notify]]\nurl = "json://localhost"\nwards = ["East"]\nresidents = ["r{n}"]\n'
    with pytest.raises(InputError, match="over 2,000,000 residents"):
        parse(text)
