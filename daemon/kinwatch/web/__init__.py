"""The board for carers, and the metrics."""
