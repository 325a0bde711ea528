# The vehicle's path across one frame, as arrays with an entry a ping, first to last.

float64[] time_s      # On the odometry's clock.
float64[] ping        # Number of the ping, counted from the start of the recording.
float64[] x           # Vehicle position (m).
float64[] y           # Vehicle position (m).
float64[] yaw         # Vehicle heading (rad), anticlockwise from +x.
float64[] depth_m     # Positive down; NaN if unknown.
float64[] nadir_x     # The point of seabed that the sonar measures ground range from (m); NaN if unknown.
float64[] nadir_y     # As nadir_x.
float64[] altitude_m  # The sonar's height over that point; NaN if unknown.
