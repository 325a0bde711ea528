"""Nodes that use every job."""
