"""Each resident as a device in Home Assistant or openHAB. docs/home-assistant.md describes it."""
