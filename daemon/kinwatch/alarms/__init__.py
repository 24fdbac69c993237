"""Findings and carers' commands to alarms."""
