"""The poses of a recording's frames, from its TF or odometry."""

import dataclasses

from depth_perception.errors import TransformError
from depth_perception.frame import Frame
from depth_perception.io.recordings.base import Recording


def with_recorded_pose(recording: Recording, frame: Frame) -> Frame:
    """The frame with the camera's pose, or with the base's where TF does not link the two."""
    if frame.pose is not None:
        return frame
    stamp_ns = frame.stamp_ns or 0
    try:
        if world := recording.fixed_frame(frame.frame_id):
            pose = recording.transform(world, frame.frame_id, stamp_ns)
            return dataclasses.replace(frame, pose=pose)
        if link := recording.odometry_link():
            return dataclasses.replace(frame, base_pose=recording.transform(*link, stamp_ns))
    except TransformError as error:
        recording.note_once("some frames have no pose", error)
    return frame
