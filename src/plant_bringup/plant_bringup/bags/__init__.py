"""Writing, reading and playing rosbag2 bags."""
