"""Hidden Markov models in NumPy."""
