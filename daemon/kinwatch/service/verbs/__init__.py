"""The verbs that operate a daemon. They ask it or read its store, and never write while it runs."""
