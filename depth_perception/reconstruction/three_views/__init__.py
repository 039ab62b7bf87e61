"""An object from three views that are 120 degrees apart."""
