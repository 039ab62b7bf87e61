"""Where the camera is over the floor."""

from dataclasses import dataclass

import numpy as np

from depth_perception.utils.arrays import Floats


@dataclass(frozen=True)
class GroundPose:
    """The camera's pose over the floor.

    Attributes:
        floor_from_optical: (4, 4), metres. The floor frame lies under the camera, with z up and x
            where the camera faces.
        base_from_optical: (4, 4), metres, into `base_frame`; with none, into the floor frame.
        source: Where the pose came from: "TF", "parameters" or "floor fit".
    """

    floor_from_optical: Floats
    base_from_optical: Floats
    source: str

    @classmethod
    def from_plane(
        cls, up: Floats, height: float, source: str, base_from_optical: Floats | None = None
    ) -> "GroundPose":
        """From the floor's (3,) unit normal in the optical frame, and metres down to the floor."""
        pose = level_pose(up, height)
        return cls(pose, pose if base_from_optical is None else base_from_optical, source)

    @property
    def up(self) -> Floats:
        """(3,) unit normal of the floor, in the optical frame."""
        return self.floor_from_optical[2, :3]

    @property
    def height(self) -> float:
        """Metres from the floor to the camera."""
        return float(self.floor_from_optical[2, 3])


def level_pose(up: Floats, height: float) -> Floats:
    """(4, 4) floor_from_optical: z is `up`, the origin lies under the camera, and x is where it faces."""
    # A camera that looks straight down faces the top of its image.
    facing = np.array([0.0, 0, 1]) if abs(up[2]) < 0.99 else np.array([0.0, -1, 0])
    forward = facing - (facing @ up) * up
    forward /= np.linalg.norm(forward)
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = (forward, np.cross(up, forward), up), height
    return pose
