"""Fits the abnormal-motion models."""
