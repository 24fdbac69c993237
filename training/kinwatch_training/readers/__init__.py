"""Files, as people save them, to recordings."""
