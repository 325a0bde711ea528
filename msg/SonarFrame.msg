# Seabed on a metric grid, seen from above.

std_msgs/Header header       # Time of the centre ping, and the frame that positions are in.
geometry_msgs/Pose origin    # Top-left corner of the grid. Columns run along its +x, rows along its -y.
float64 resolution_m         # Side of one cell of `amplitude` and `extent`.

sensor_msgs/Image amplitude  # 32FC1, linear. Typical seabed is 1.

uint8 NO_DATA=0              # Not seen.
uint8 MARGIN=1               # Seen, but repeated from a neighbouring frame for context.
uint8 CORE=2                 # Seen, and this frame's own.
sensor_msgs/Image extent     # mono8: one of the three values above for each cell.

string[] layer_names         # bathymetry, vertical_uncertainty (m, 32FC1); colour (rgb8); coverage (0-1, 32FC1).
sensor_msgs/Image[] layers   # One for each name. Each spans the whole grid, at any resolution.

Track track                  # Where the frame was seen from. Empty when that is unknown.
