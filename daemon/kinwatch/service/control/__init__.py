"""How commands reach the running daemon."""
