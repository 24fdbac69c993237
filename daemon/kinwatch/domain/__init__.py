"""Readings, findings, alarms and time as plain types, which every other package shares."""
