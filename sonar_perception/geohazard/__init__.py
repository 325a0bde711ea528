"""Boulders and rock in side-scan frames."""
