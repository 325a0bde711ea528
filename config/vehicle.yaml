# The settings that differ between vehicles, at their defaults. Copy this file, edit it, and pass
# it as params:=FILE. docs/nodes.md lists the rest.

/**/frame_builder:
  ros__parameters:
    # While these five are all 0, they come from /tf_static, by the pings' frame.
    sonar_x_m: 0.0        # The sonar from the odometry's origin: ahead,
    sonar_y_m: 0.0        # to port,
    sonar_z_m: 0.0        # and above.
    sonar_yaw_deg: 0.0
    sonar_pitch_deg: 0.0
    latency_s: 0.0        # How much later than the odometry's clock the pings are stamped.
    decibels: false

/**/teach_repeat:
  ros__parameters:
    min_turn_radius: 10.0
    odometry_error: 0.015
    heading_error_deg_km: 8.0
    mount_error: 1.0      # Lower it once the settings above are measured.
    arrival_radius_m: 5.0
    transform: route_to_odom

/**/csas_saliency:
  ros__parameters:
    circle_radius_m: 25.0
    min_turn_radius: 10.0
