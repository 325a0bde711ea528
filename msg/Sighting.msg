# One look at a contact.

geometry_msgs/Point position  # Where the odometry of that moment put it.
float64 time_s                # When the side-scan had it abeam; NaN if unknown.
int64 ping                    # The number of that ping; -1 if unknown.
string side                   # port or starboard; empty if unknown.
float64 range_m               # Ground range from the sonar; NaN if unknown.
