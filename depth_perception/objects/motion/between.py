"""The camera's motion from one colour image to the next, with no state."""

from depth_perception.camera import Camera
from depth_perception.objects.motion.from_colour import ColourView, align_colour, turn_between
from depth_perception.utils.arrays import Bytes, Floats


def motion_between(camera: Camera, before: Bytes, depth: Floats, now: Bytes) -> Floats | None:
    """(4, 4) from the earlier optical frame into the later one. `depth` is the earlier image's."""
    first, second = ColourView(camera, before, depth), ColourView(camera, now, depth)
    motion = align_colour(first, second, turn_between(first, second))
    return None if motion is None else motion.now_from_before
