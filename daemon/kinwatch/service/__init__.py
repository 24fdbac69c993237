"""Everything with a socket, a clock, a thread or a file in it."""
