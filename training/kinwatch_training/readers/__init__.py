"""Reads recordings from files as people and apps save them. `files.read_file` is the entry point."""
