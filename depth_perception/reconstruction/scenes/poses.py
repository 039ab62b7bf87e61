"""Where a recording's poses come from."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from depth_perception.errors import InputError, TransformError
from depth_perception.frame import Frame
from depth_perception.io.recordings import Recording
from depth_perception.io.recordings.tables import nanoseconds, read_poses, read_rows, read_table
from depth_perception.io.transform_tree import Trajectory
from depth_perception.reconstruction.config import SceneConfig
from depth_perception.utils.arrays import Floats

PoseSource = Callable[[str, Frame], Floats | None]
"""From a frame's name and the frame."""


def choose_poses(
    recording: Recording, frame_id: str, config: SceneConfig
) -> tuple[PoseSource | None, str]:
    """None for odometry from the images; and the choice in words."""
    if config.poses == "odometry":
        return None, "the images"
    if config.poses not in ("auto", "recording"):
        return _from_file(Path(config.poses).expanduser()), config.poses
    fixed = recording.fixed_frame(frame_id)
    if world := config.world_frame or fixed:
        hint = f"; the camera moves in {fixed}" if fixed not in (None, world) else ""

        def from_tf(name: str, frame: Frame) -> Floats | None:
            try:
                return recording.transform(world, frame.frame_id, frame.stamp_ns or 0)
            except TransformError as error:
                recording.note_once("some frames have no pose", f"{error}{hint}")
                return None

        return from_tf, f"TF, in {world}"
    if recording.has_poses:
        return lambda name, frame: frame.pose, "the recording"
    if config.poses == "recording":
        raise InputError(
            f"{recording.path} has no poses.txt, and no TF or odometry that moves {frame_id}: "
            "use --poses odometry"
        )
    return None, "the images"


def _from_file(path: Path) -> PoseSource:
    rows = read_rows(path)
    if not rows or len(rows[0]) not in (8, 17):
        found = (
            f"its first line splits at spaces into {len(rows[0])}"
            if rows
            else "no such file, or empty"
        )
        raise InputError(
            f"--poses {path}: {found}; give auto, recording, odometry, or a file whose lines are "
            "`seconds x y z qx qy qz qw`, or a frame's name and its 4x4 camera-to-world matrix"
        )
    if len(rows[0]) == 17:
        by_name = read_poses(path)
        return lambda name, frame: by_name.get(name)
    trajectory = Trajectory()
    for stamp_ns, values in read_table(
        path, lambda words: np.array(words, float).reshape(7), nanoseconds
    ).items():
        trajectory.add(int(stamp_ns), values)
    return lambda name, frame: trajectory.at(frame.stamp_ns or 0)
