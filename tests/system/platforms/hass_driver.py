"""Runs in Home Assistant's own Python: starts it, and answers one JSON request a line.

Only the phone, the speaker and the lamp are stand-ins, which note how they were called.
"""

import asyncio
import json
import logging
import sys

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components.notify import NOTIFY_SERVICE_SCHEMA
from homeassistant.config import async_hass_config_yaml
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component

STAND_INS = {
    "notify.sam": NOTIFY_SERVICE_SCHEMA,
    "notify.kim": NOTIFY_SERVICE_SCHEMA,
    "tts.speak": None,
    "light.turn_on": None,
    "light.turn_off": None,
}


async def start(folder, port, password, calls):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    assert await async_setup_component(hass, "homeassistant", {})

    @core.callback
    def note(call):
        calls.append({"action": f"{call.domain}.{call.service}", **call.data})

    for action, schema in STAND_INS.items():
        hass.services.async_register(*action.split("."), note, schema)
    if not hass.config_entries.async_entries("mqtt"):
        flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        login = {"broker": "127.0.0.1", "port": int(port), "username": "homeassistant", "password": password}
        plain = {"other_settings": {"set_client_cert": False, "set_ca_cert": "off"}}
        done = await hass.config_entries.flow.async_configure(flow["flow_id"], login | plain)
        assert done["type"] == "create_entry", done
    config = await async_hass_config_yaml(hass)
    for component in ("mqtt", "automation"):
        assert await async_setup_component(hass, component, config)
    await hass.async_start()
    return hass


def describe(hass, state):
    device_id = getattr(entity_registry.async_get(hass).async_get(state.entity_id), "device_id", None)
    device = device_id and device_registry.async_get(hass).async_get(device_id)
    return {"state": state.state, "attributes": dict(state.attributes), "device": device and device.name}


async def main():
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s %(message)s")
    calls = []
    hass = await start(*sys.argv[1:], calls)
    while line := await asyncio.to_thread(sys.stdin.readline):
        match json.loads(line):
            case ["call", action, data]:
                await hass.services.async_call(*action.split("."), data, blocking=True)
            case ["fire", event, data]:
                hass.bus.async_fire(event, data)
        states = {state.entity_id: describe(hass, state) for state in hass.states.async_all()}
        print(json.dumps({"states": states, "calls": calls}, default=str), flush=True)
    await hass.async_stop()


asyncio.run(main())
