from support.bridge_fixtures import _apart_from_this_machine, adapter, air, start_relay  # noqa: F401
