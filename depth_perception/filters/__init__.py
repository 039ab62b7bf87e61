"""Corrections of monocular depth that carry state from frame to frame."""
