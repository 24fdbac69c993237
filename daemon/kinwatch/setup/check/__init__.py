"""`kinwatch check`: whether this home is really watched."""
