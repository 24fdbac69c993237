"""Finds the devices on a broker, and decides what each can tell kinwatch."""
