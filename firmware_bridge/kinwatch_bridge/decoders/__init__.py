"""Decoders turn bytes into samples, with one file for each protocol. Nothing here reads, writes or waits."""
