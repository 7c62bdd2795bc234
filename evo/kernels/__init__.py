"""What runs per lane, and the devices that launch it."""
