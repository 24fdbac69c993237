"""Readings and time in, alarm changes out. The daemon, replay and evaluation all run this."""

from kinwatch.engine.engine import Engine
from kinwatch.engine.resident import ResidentStatus

__all__ = ["Engine", "ResidentStatus"]
