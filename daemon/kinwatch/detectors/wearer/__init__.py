"""Whether someone else is wearing the device."""
