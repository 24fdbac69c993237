"""The HDP-HMM: a hidden Markov model that learns how many states it needs."""
