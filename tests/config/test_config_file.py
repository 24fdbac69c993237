from pathlib import Path

import pytest

from kinwatch.errors import InputError
from kinwatch.service.config_file import load_config

SMALLEST = """
[mqtt]
host = "127.0.0.1"

[[residents]]
id = "flat-1"

[[residents.wearables]]
name = "pendant"
topic = "wearables/flat-1"
"""


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "kinwatch.toml"
    path.write_bytes(text.encode(encoding))
    return load_config(path)


def test_the_smallest_config_has_defaults_for_the_rest(tmp_path):
    config = load(tmp_path, SMALLEST)
    assert (config.mqtt.port, config.zone, config.residents[0].wearables[0].fall_prompt_s) == (1883, None, 30)


def test_relative_paths_start_at_the_file(tmp_path):
    config = load(tmp_path, SMALLEST.replace('id = "flat-1"', 'id = "flat-1"\nmodel = "models/own.kinwatch"'))
    assert Path(config.state_dir) == tmp_path / "state"
    assert Path(config.residents[0].model) == tmp_path / "models/own.kinwatch"


def test_a_file_saved_on_windows_is_the_same_config(tmp_path):
    assert load(tmp_path, SMALLEST.replace("\n", "\r\n"), "utf-8-sig") == load(tmp_path, SMALLEST)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("host =", "hots =", r"mqtt: unknown key 'hots'"),
        ("[mqtt]", "colour = 1\n[mqtt]", r"unknown key 'colour'"),
        ('name = "pendant"', "", r"residents\[0\].wearables\[0\]: the key 'name' is missing"),
        ('"127.0.0.1"', '"127.0.0.1"\nport = "1883"', r"mqtt.port: Expected `int`"),
        ('"127.0.0.1"', '"127.0.0.1"\nport = 70000', r"`port` is 70000; it must be from 1 to 65535"),
        ('"127.0.0.1"', '"mqtt://127.0.0.1"', "bare name"),
        ('"127.0.0.1"', "127.0.0.1", r"not valid TOML.*line 3"),
        ('id = "flat-1"', 'id = "flat/1"', "goes into topics"),
        ('id = "flat-1"', 'id = "gateway"', "choose another"),
        ("wearables/flat-1", "wearables/#", "no \\+, #"),
        ("wearables/flat-1", "kinwatch/flat-1/alarm", "kinwatch's own"),
        ('name = "pendant"', 'name = "pendant"\nposition = "ankle"', "position: unknown value 'ankle'"),
        ('name = "pendant"', 'name = "pendant"\nfall_prompt_s = nan', "from 0 to 300"),
        ("[mqtt]", 'timezone = "London"\n[mqtt]', "Europe/London"),
        ("[mqtt]", '[[residents]]\nid = "empty"\n[mqtt]', "has no device"),
        (SMALLEST, "", "nobody to watch"),
        (SMALLEST, SMALLEST + SMALLEST.partition('"127.0.0.1"')[2], "2 residents have the id 'flat-1'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_cause(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words) as raised:
        load(tmp_path, SMALLEST.replace(old, new))
    assert str(raised.value).startswith(f"{tmp_path / 'kinwatch.toml'}: ")
    assert "\n" not in str(raised.value)


def test_other_encodings_and_missing_files_are_named(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(tmp_path, SMALLEST, "utf-16")
    with pytest.raises(InputError, match="No such file"):
        load_config(tmp_path / "absent.toml")
