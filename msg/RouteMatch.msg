# What the localizer made of one frame.

std_msgs/Header header                 # Time of the frame's centre ping; the route frame.

string SEARCHING=searching             # No position has been confirmed yet.
string TRACKING=tracking               # This frame and the ones before it agree on the position.
string COASTING=coasting               # No fix in this frame: the position is dead-reckoned from the last.
string LOST=lost                       # The position is too uncertain to use, or the seabed contradicts it.
string state                           # One of the four values above.

geometry_msgs/PoseWithCovariance pose  # The vehicle at the centre ping.
int32 node                             # The nearest node of the route; -1 without a position.
float64 similarity                     # Correlation with the taught seabed, 0 to 1.
