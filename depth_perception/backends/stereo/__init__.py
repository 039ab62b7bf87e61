"""Depth from a rectified pair of images."""
