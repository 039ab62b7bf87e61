"""Filling the holes in a sensor's depth."""
