"""Alarm centres, over SIA DC-09."""
