"""A home loads nothing that only a care home needs."""

import pytest

from support.buttons import button_home, press

_LIST_AT_EXIT = """
import atexit, sys
atexit.register(lambda: print("loaded:", [name for name in sys.modules if name.startswith("kinwatch.site.")]))
"""
_WARD = '[[notify]]\nurl = "json://127.0.0.1:1/"\nwards = ["A"]\nkinds = ["fall"]\n'
_AREA = '[[shared]]\nid = "hall"\n[[shared.sensors]]\nname = "cord"\nkind = "sos"\ntopic = "hall/cord"\n'
HOMES = {
    "a home": (button_home(), []),
    "a ward": (button_home(keys='ward = "A"') + _WARD, ["wards"]),
    "a shared area": (button_home() + _AREA, ["shared"]),
    "eleven residents": (button_home() + "".join(button_home(f"r{n}") for n in range(10)), ["grouping"]),
}


@pytest.mark.parametrize(("config", "modules"), HOMES.values(), ids=HOMES)
def test_only_what_the_config_uses_is_loaded(make_daemon, listener, config, modules):
    daemon = make_daemon(config).start(prelude=_LIST_AT_EXIT)
    listener.wait_for("kinwatch/gateway/test/pulse")
    press(listener)
    daemon.stop()
    assert f"loaded: {[f'kinwatch.site.{each}' for each in modules]}" in daemon.log
