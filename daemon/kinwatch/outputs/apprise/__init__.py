"""Phones and other services that are reached through Apprise."""
