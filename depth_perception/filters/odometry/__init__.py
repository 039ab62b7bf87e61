"""Metres from odometry: the images give the shape of the motion, and the poses its length."""
