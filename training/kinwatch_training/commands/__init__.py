"""The commands that need the `training` extra."""
