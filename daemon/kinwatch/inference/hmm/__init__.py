"""A finite hidden Markov model, frozen from an HDP-HMM, in NumPy alone."""
