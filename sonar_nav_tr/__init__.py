"""Teach and repeat: finding the way home by side-scan."""
