"""The daemon's connections to the broker, and the sessions that the broker keeps for it."""
