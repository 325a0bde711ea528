"""Wrecks and other man-made targets, searched for at several scales as a line streams by."""
