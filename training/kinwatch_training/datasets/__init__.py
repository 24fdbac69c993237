"""The public data sets (docs/data.md)."""
