"""A connection to the broker."""
