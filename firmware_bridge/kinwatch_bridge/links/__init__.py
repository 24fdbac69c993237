"""Bytes to and from a device, over a serial port or Bluetooth Low Energy."""
