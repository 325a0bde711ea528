"""Trains the target network, on real boxes and simulated masks together."""
