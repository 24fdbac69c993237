"""The live board of open alarms. docs/board.md describes it."""
