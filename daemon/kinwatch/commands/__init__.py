"""The commands that ask a running daemon, or work on its state folder."""
