"""Fits the model that tells an owner's walk from a stranger's."""
