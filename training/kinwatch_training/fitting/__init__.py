"""What the fits of several features share."""
