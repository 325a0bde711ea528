"""Standard ROS messages to readings and back, with or without ROS."""
