"""What the daemon and the bridge both need from the machine: systemd, threads, Bluetooth and MQTT."""
