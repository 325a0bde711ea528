"""Pings, frames and detections, and the files and messages that carry them."""

import os

# These libraries report to their makers unless told not to before their first import. Every other
# package imports this one first, and workers inherit the environment.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
