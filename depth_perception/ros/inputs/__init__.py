"""What the nodes subscribe to, or read from a device."""
