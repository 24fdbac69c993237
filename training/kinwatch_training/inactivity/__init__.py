"""Turns a home's history into silences, from which the limits are learned."""
