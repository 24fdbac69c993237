"""Fits the model of a home's routine."""
