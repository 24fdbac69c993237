"""Whether the home's sensors, their hubs and the broker can be relied on."""

from kinwatch.detectors.sensor_health.health import SensorHealth

__all__ = ["SensorHealth"]
