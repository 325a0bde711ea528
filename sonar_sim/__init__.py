"""A seabed, two sonars and a vehicle."""
