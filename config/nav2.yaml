# Nav2's controller server for a torpedo AUV: 1.8 m/s, and a 10 m turn radius at the tightest.
# The wildcards make it apply under any namespace.

"**/controller_server":
  ros__parameters:
    controller_frequency: 5.0
    odom_topic: odom
    failure_tolerance: 5.0
    costmap_update_timeout: 2.0
    enable_stamped_cmd_vel: false
    publish_zero_velocity: true     # One Twist of zeros when a goal ends, and then nothing.
    controller_plugins: [FollowPath]
    goal_checker_plugins: [goal_checker]
    progress_checker_plugins: [progress_checker]

    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 3.0        # Keep it under 4 m, by which a goal runs on past home.
      yaw_goal_tolerance: 3.15
      stateful: true

    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
      required_movement_radius: 5.0
      movement_time_allowance: 30.0

    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 1.8
      # The controller has no turn limit, and may ask for a radius of half the lookahead. The
      # autopilot must clamp the yaw rate. A longer lookahead is steadier, but cuts corners.
      lookahead_dist: 7.0
      use_velocity_scaled_lookahead_dist: false
      use_fixed_curvature_lookahead: true
      curvature_lookahead_dist: 7.0
      interpolate_curvature_after_goal: true
      max_robot_pose_search_dist: 15.0    # Less than one lap of the tightest turn.
      transform_tolerance: 1.0
      use_rotate_to_heading: false
      allow_reversing: false
      use_regulated_linear_velocity_scaling: false
      use_cost_regulated_linear_velocity_scaling: false
      use_collision_detection: false
      min_approach_linear_velocity: 1.8
      approach_velocity_scaling_dist: 0.0

"**/local_costmap":
  ros__parameters:
    global_frame: odom
    # teach_repeat sends this frame. With base_link, a current pushes the vehicle off its path.
    robot_base_frame: base_course
    initial_transform_timeout: 1.0e+6    # The odometry may start long after the launch.
    rolling_window: true
    width: 120                    # Half of this must exceed any distance from the path.
    height: 120
    resolution: 1.0
    robot_radius: 1.0
    update_frequency: 2.0
    publish_frequency: 0.0
    transform_tolerance: 1.0
    plugins: [inflation_layer]    # An empty list would be read as unset.
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 1.0

"**/lifecycle_manager":
  ros__parameters:
    autostart: true
    node_names: [controller_server]    # The sonar_auv nodes have no bond, and start themselves.
