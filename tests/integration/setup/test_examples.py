"""The configs that kinwatch ships."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[3] / "configs"
EXAMPLES = ["care-home.toml", "home-assistant.toml", "wearable.toml", "zigbee.toml"]


def test_every_example_is_tried():
    assert sorted(each.name for each in FOLDER.glob("*.toml")) == EXAMPLES


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_loads_and_each_of_its_alarms_reaches_someone(kinwatch, config, name):
    config.write_text((FOLDER / name).read_text())
    unedited = kinwatch("check", "--offline")
    assert (unedited.status, "an example's URL reaches nobody" in unedited.text) == (1, True)
    config.write_text(config.read_text().replace("example.org", "home.test"))
    outcome = kinwatch("check", "--offline")
    assert outcome.status == 0, outcome.text
    for subject in ("config", "models", "alarms", "heartbeat"):
        assert [line.split()[0] for line in outcome.text.splitlines() if f" {subject}: " in line] == ["ok"]
