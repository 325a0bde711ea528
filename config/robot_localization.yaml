# An optional filter that blends sonar fixes with odometry's velocities, in the route frame.
# Set teach_repeat's `transform` to `none`, so that only this filter sends route -> odom.

"**/ekf_filter_node":
  ros__parameters:
    frequency: 10.0
    two_d_mode: true
    map_frame: route
    odom_frame: odom
    base_link_frame: base_link
    world_frame: route              # In an odom filter, a route fix would correct nothing.
    publish_tf: true
    transform_time_offset: 0.5
    smooth_lagged_data: true        # A fix is for the middle of a frame, and so is late.
    history_length: 40.0
    reset_on_time_jump: true

    # x, y, z,  roll, pitch, yaw,  their rates,  and three accelerations.
    odom0: odom
    odom0_config: [false, false, false,  false, false, false,
                   true,  true,  false,  false, false, true,   false, false, false]

    pose0: teach_repeat/fix
    pose0_config: [true,  true,  false,  false, false, true,
                   false, false, false,  false, false, false,  false, false, false]

    # Until the first fix. Without it the filter would start at the origin, wherever the vehicle is.
    pose1: teach_repeat/prior
    pose1_config: [true,  true,  false,  false, false, true,
                   false, false, false,  false, false, false,  false, false, false]

    # Wide, so that the first pose is believed.
    initial_estimate_covariance: [1.0e+6, 1.0e+6, 1.0e-9,  1.0e-9, 1.0e-9, 10.0,
                                  1.0, 1.0, 1.0e-9,  1.0e-9, 1.0e-9, 1.0,  1.0e-9, 1.0e-9, 1.0e-9]
