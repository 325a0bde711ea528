"""Pings, frames and detections, and the files and messages that carry them."""
