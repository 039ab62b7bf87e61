"""The ground plane, and the camera's pose over it."""
