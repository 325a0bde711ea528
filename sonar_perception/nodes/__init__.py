"""The perception nodes."""
