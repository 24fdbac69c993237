import pytest

from kinwatch_training.evaluation import activity
from kinwatch_training.evaluation.run import Evaluation


@pytest.fixture(scope="module")
def tables(data_dir):
    return activity.evaluate(Evaluation(data_dir, quick=True))


@pytest.mark.parametrize("set_name", ["motionsense", "hapt"])
def test_a_persons_own_model_errs_little(tables, set_name):
    assert tables[0].value(activity.DEFAULT, set_name) <= 5
    assert tables[0].value("Jänicke: + vote", set_name) <= 30


@pytest.mark.parametrize("row", ["waist: hapt", "waist: hapt, turned, 12.5 Hz, ±2 g"])
def test_the_starter_holds_on_a_device_that_it_has_not_seen(tables, row):
    assert tables[1].value(row, "still") >= 92
    assert tables[1].value(row, "walking") >= 95


@pytest.mark.parametrize(("column", "floor"), [("walking", 85), ("jogging", 90), ("other", 95)])
def test_the_starter_holds_on_people_that_it_has_not_seen(tables, column, floor):
    assert tables[1].value("waist: sisfall", column) >= floor
