"""A silence that is too long for this resident."""
