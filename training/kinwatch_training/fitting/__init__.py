"""Stretches of recordings to the parts of a bundle."""
