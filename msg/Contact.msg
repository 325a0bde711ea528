# One object on the seabed, however often it was seen.

string id             # It stays the same through the dive, and in the review ashore.
Detection detection   # Its sightings, merged.
float64 sigma_m       # Standard deviation of its position, on each axis.
Sighting[] sightings  # The best first.
