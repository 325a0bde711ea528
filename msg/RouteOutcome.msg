# How the latest order to teach_repeat ended. Every code but the first three raises handover.

builtin_interfaces/Time stamp           # When it ended; while it is pending, when it began.
string order                            # teach, repeat or return_home, as in RouteMode.

string PENDING=pending                  # It has not ended yet.
string ARRIVED=arrived                  # Sonar confirms that the route's end is within arrival_radius_m.
string STOPPED=stopped                  # By stop or load, or because another order began.
string UNCONFIRMED=unconfirmed          # The path has ended, but the position is not sure enough.
string MISSED=missed                    # The path has ended outside arrival_radius_m.
string NO_PROGRESS=no_progress          # The vehicle circles, or stands still.
string UNCERTAIN=uncertain              # The position's standard deviation passed handover_sigma_m.
string NO_FIX=no_fix                    # There was no fix for handover_distance_m.
string NO_ODOMETRY=no_odometry          # The odometry stopped.
string FOLLOWER_FAILED=follower_failed  # The FollowPath server is absent, or goals fail or are cancelled.
string PREEMPTED=preempted              # Somebody else sent the follower a goal.
string INTERRUPTED=interrupted          # Time jumped back, or the node was deactivated or shut down.
string code                             # One of the values above.

string cause                            # The same in words, with the figures behind it.
