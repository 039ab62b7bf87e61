"""Whether a robot can drive on what is published."""
