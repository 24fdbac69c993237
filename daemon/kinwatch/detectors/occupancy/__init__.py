"""Where the resident was last seen, and whether they are at home."""
