"""The verbs. Each imports what it needs only when it is called."""
