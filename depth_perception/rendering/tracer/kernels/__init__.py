"""The code that runs for each ray, on either device."""
