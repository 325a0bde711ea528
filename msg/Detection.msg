# One object on the seabed.

string label                   # boulder, rock or target.
geometry_msgs/Pose pose        # Centre of the object, with +x along its length.
float64 length_m               # Long side of the smallest rectangle round it.
float64 width_m                # Short side of that rectangle.
float64 height_m               # From its shadow; NaN if that cannot be measured.
float64 score                  # 0 to 1.
geometry_msgs/Point[] outline  # Its boundary, in the same frame as `pose`.

float64 time_s                 # When a side-scan had it abeam; NaN if unknown.
int64 ping                     # The number of that ping; -1 if unknown.
string side                    # port or starboard; empty if unknown.
float64 range_m                # Ground range from the sonar; NaN if unknown.
