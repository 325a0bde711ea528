"""Circular SAS: alignment of passes, and saliency."""
