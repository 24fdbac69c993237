"""Falls: find impacts, describe and score them, then watch for recovery."""
