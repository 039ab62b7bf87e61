"""A scene fused from the depth of a moving camera."""
