"""The config's keys, their defaults and what they may hold. `config/file.py` reads it."""

from kinwatch.config.devices import Sensor, Wearable
from kinwatch.config.resident import Resident
from kinwatch.config.root import Config

__all__ = ["Config", "Resident", "Sensor", "Wearable"]
