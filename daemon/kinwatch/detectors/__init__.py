"""Scores and events to findings. Each detector keeps its own state."""
