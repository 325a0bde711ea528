"""Geohazards and circular SAS."""
