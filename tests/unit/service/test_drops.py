from kinwatch.errors import PayloadError
from kinwatch.service.drops import Drops


def test_each_cause_is_named_once_and_every_message_is_counted(caplog):
    drops = Drops()
    for cause in ["no occupancy"] * 50 + ["not JSON", "no occupancy"]:
        drops.add("ann", "zigbee2mqtt/hall", PayloadError(cause))
    assert (len(caplog.records), drops.by_resident["ann"]) == (2, 52)


def test_causes_that_all_differ_do_not_fill_the_log(caplog):
    drops = Drops()
    for value in range(500):
        drops.add("ann", "wearables/ann", PayloadError(f"its time is {value}"))
    assert len(caplog.records) == 8
