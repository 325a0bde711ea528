"""Side-scan pings to frames."""
