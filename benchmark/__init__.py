"""Measurements beside peers. `make benchmark ONLY=name` runs one."""
