"""A wearable's messages are put in order, resampled and cut into windows."""
