"""Commands that use ROS and are no depth node: the demo, the player and live scoring."""
