"""A frame as another lens and another sensor would have seen it."""
