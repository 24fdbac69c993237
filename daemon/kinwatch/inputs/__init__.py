"""Payloads to typed readings, one file a format."""
