"""A simulated resident and flat, and the demo that runs them."""
