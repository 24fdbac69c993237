"""A simulated household, and the real daemon watching it."""
