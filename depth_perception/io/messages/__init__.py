"""ROS messages as plain data, for rclpy and rosbags alike."""
