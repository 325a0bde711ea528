"""Nodes that bring sonar in."""
