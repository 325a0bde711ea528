"""The simulated vehicle's nodes."""
