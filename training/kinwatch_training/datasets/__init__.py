"""The public data sets (docs/methods/data.md)."""
