"""Where a recording's poses come from."""

from collections.abc import Callable
from pathlib import Path

from depth_perception.errors import InputError, TransformError
from depth_perception.frame import Frame
from depth_perception.io.recordings import Recording
from depth_perception.io.recordings.matching import match_by_name
from depth_perception.io.recordings.tables import (
    has_trajectory_header,
    read_fields,
    read_poses,
    read_trajectory,
)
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
        return _from_file(Path(config.poses).expanduser(), recording), config.poses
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


def _from_file(path: Path, recording: Recording) -> PoseSource:
    rows = read_fields(path)
    if rows and has_trajectory_header(path):
        return _by_time(path, recording)
    if not rows or len(rows[0]) not in (8, 17):
        found = (
            f"its first line has {len(rows[0])} fields"
            if rows
            else "no such file, or no line of numbers in it"
        )
        raise InputError(
            f"--poses {path}: {found}; give auto, recording, odometry, or a file whose lines are "
            "`seconds x y z qx qy qz qw`, or a frame's name and its 4x4 camera-to-world matrix"
        )
    return (_by_name if len(rows[0]) == 17 else _by_time)(path, recording)


def _by_name(path: Path, recording: Recording) -> PoseSource:
    poses = read_poses(path)
    names = recording.frame_names()
    if names is not None and not (poses := match_by_name(names, poses)):
        raise InputError(f"--poses {path}: no line begins with a frame's name, such as {names[0]}")

    def source(name: str, frame: Frame) -> Floats | None:
        if name not in poses:
            recording.note_once("some frames have no pose", f"{path} has no line for {name}")
        return poses.get(name)

    return source


def _by_time(path: Path, recording: Recording) -> PoseSource:
    trajectory, rows = Trajectory(), read_trajectory(path)
    for stamp_ns, values in rows:
        trajectory.add(stamp_ns, values)

    def source(name: str, frame: Frame) -> Floats | None:
        if frame.stamp_ns is None:
            raise InputError(
                f"--poses {path} goes by time, and frame {name} has no stamp: add timestamps.txt "
                "to its folder, or give each frame's name and its 4x4 matrix"
            )
        moment_ns = frame.stamp_ns - recording.clock_offset_ns
        if (pose := trajectory.at(moment_ns)) is None:
            recording.note_once(
                "some frames have no pose",
                f"frame {name} has the stamp {moment_ns / 1e9:.3f} s, and {path} runs from "
                f"{rows[0][0] / 1e9:.3f} to {rows[-1][0] / 1e9:.3f} s: they must be on one clock",
            )
        return pose

    return source
