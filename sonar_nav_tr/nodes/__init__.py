"""The teach-and-repeat node."""
