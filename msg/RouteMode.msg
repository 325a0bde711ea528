# What teach_repeat was last told to do. Recorded, so that a replay changes mode at the same times.

builtin_interfaces/Time stamp   # When the mode began.

string IDLE=idle                # Neither teaching nor guiding.
string TEACH=teach              # Adding frames to the route.
string REPEAT=repeat            # Following the route to its end.
string RETURN_HOME=return_home  # Following the route back to its start.
string mode                     # One of the four values above.

string route                    # Path of the route file in use; empty if there is none.
