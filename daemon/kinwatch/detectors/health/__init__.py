"""Whether the sensors, the wearables and kinwatch itself can be relied on."""
