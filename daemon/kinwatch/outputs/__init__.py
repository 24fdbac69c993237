"""Alarms and state to the people and programs that wait for them."""
