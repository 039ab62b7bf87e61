"""Obstacles, free space and the decision to go or stop."""
