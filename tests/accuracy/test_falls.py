import pytest

from kinwatch_training.evaluation import falls, falls_tables
from kinwatch_training.evaluation.run import Evaluation


@pytest.fixture(scope="module")
def tables(data_dir):
    return {table.title: table for table in falls.evaluate(Evaluation(data_dir, quick=True))}


def test_unseen_people_however_the_device_is_turned(tables):
    waist, wrist = tables[falls_tables.TRIALS["waist"]], tables[falls_tables.TRIALS["wrist"]]
    for row in ("as recorded", "turned at random"):
        assert waist.value(row, "sensitivity") >= 96
        assert waist.value(row, "specificity") >= 96
        assert wrist.value(row, "sensitivity") >= 80
        assert wrist.value(row, "specificity") >= 95
        assert waist.value(row, "within 5 s") == wrist.value(row, "within 5 s") == 100


def test_free_living(tables):
    table = tables[falls_tables.FREE_LIVING]
    assert table.value("normal", "sensitivity") >= 70
    assert table.value("normal", "specificity") >= 95
    assert table.value("normal", "suspected") <= 6  # the slice is eight hours, so this allows two
    assert table.value("high", "sensitivity") >= table.value("normal", "sensitivity")


def test_only_walking_cancels(tables):
    for row in tables[falls_tables.AFTERMATHS].rows:
        raised = row.figures["raised, of those"].value
        assert raised <= 15 if "walking" in row.name else raised == 100, row.name
        assert row.figures["suspected"].value >= 60, row.name
