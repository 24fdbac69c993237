"""From the engine to the broker and the destinations, until each confirms."""
