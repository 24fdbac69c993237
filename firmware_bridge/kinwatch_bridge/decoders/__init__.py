"""Bytes to samples, one file a protocol. Nothing here reads, writes or waits."""
