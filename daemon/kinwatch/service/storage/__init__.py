"""What outlives the daemon: the state folder and the store in it."""
