"""The methods of the two papers as published, which kinwatch is measured against."""
