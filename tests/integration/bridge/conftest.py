from support.bridge_fixtures import _apart_from_this_machine, adapter, fake_radio, start_relay  # noqa: F401
