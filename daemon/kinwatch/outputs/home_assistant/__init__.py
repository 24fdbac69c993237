"""Each resident as a device in Home Assistant or openHAB. docs/reference/home-assistant.md describes it."""
