"""Fits the fall models."""
