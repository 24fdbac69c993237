"""What the wearer is doing."""
