"""What only a care home needs. Each module is loaded when the config uses it."""
