"""Errors, divided by who can mend them."""


class InputError(Exception):
    """A wrong call, config or file. The message is one line with the cause and the remedy."""


class PayloadError(Exception):
    """A message that cannot be used. It is counted and dropped."""
