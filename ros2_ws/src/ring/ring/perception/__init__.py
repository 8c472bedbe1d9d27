"""Open-vocabulary detection, object positions and object tracks. No ROS and no torch."""
