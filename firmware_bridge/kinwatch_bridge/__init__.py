"""Wearables on Bluetooth or a serial port, to MQTT."""
