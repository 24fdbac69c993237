"""Fits the activity models."""
