"""Removing noise from a sensor's depth."""
