"""Placing a frame on the taught seabed."""
