"""From the broker's messages to the engine's readings: bounded queues, what goes first, and what is shed."""
