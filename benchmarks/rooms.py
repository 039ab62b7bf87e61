"""NYU's frames with what a robot would know of them: the camera's pose over the floor."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_perception import Frame, classes
from depth_perception.camera.view import resize_nearest
from depth_perception.config import SourceConfig
from depth_perception.geometry.poses import mounted_pose
from depth_perception.ground.plane_fit import fit_floor
from depth_perception.ground.pose import level_pose
from depth_perception.io.recordings.folder import Folder
from depth_perception.utils.arrays import Bytes, Floats, Mask
from depth_perception.utils.images import read_unchanged

TRUSTED = np.zeros((480, 640), bool)
TRUSTED[45:471, 41:601] = True


@dataclass(frozen=True)
class Room:
    colour: Frame
    truth: Frame
    """With depth, inside the crop where NYU's can be trusted."""
    labels: Bytes
    pose: Floats | None
    """From the true depth of the labelled floor; None if too little of that is in view."""


def nyu_rooms(data: Path, split: str = "test", only: set[int] | None = None) -> Iterator[Room]:
    folder = Folder(data / "nyu", SourceConfig(split=split))
    for index, item in enumerate(folder.items):
        if only is None or index in only:
            frame = folder.load(item, with_depth=True).frame
            labels = resize_nearest(read_unchanged(item.labels), frame.camera)
            truth = Frame(
                frame.camera, frame.rgb, np.where(TRUSTED, frame.depth, np.float32(np.nan))
            )
            yield Room(
                Frame(frame.camera, frame.rgb), truth, labels, _pose(truth, classes.FLOORS[labels])
            )


def _pose(truth: Frame, is_floor: Mask) -> Floats | None:
    grid = np.s_[::8, ::8]
    plane = fit_floor(
        truth.depth[grid],
        truth.camera.decimated(8),
        is_floor[grid],
        mounted_pose(1, 15)[2, :3],
        35,
        0.03,
        (0.5, 2.2),
    )
    return None if plane is None else level_pose(plane.up, plane.height)
