# The objects found in one input. Sent for every input, even when there are none.

std_msgs/Header header  # The input's header.
Detection[] detections  # Highest score first.
