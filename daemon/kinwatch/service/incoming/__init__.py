"""From the network's threads to the engine: bounded queues, what goes first, and what is shed."""
