"""Samples to windows, and windows to scores."""
