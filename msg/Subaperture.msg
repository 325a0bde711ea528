# One image from a circular-SAS processor. Those of one pass share a grid.

std_msgs/Header header     # When it was recorded, and the odometry's frame.
uint32 pass_id             # The same for all images of one circle, and different for the next.
uint32 count               # How many images the pass has.
geometry_msgs/Pose centre  # Of the image. Columns run along its +x, rows along its -y.
float64 resolution_m       # Side of one pixel.
float64 aspect_deg         # Bearing of the sonar from the centre, anticlockwise from that +x.
sensor_msgs/Image image    # Amplitude in one channel, or complex as 32FC2. In floats, 0 or NaN is outside the beam.
