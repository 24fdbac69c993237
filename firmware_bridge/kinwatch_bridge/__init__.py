"""Passes wearables on Bluetooth or a serial port to the MQTT broker."""
