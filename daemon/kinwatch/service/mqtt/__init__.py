"""Connections to the broker: the client, its TLS, how it reads, and how it is kept up."""
