"""A grid of a camera's rays, in a level frame and sorted into a scan's beams."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from depth_perception.camera import Camera
from depth_perception.utils.arrays import Array, Floats

# Two samples across a 2 cm pole at 1.5 m.
_SAMPLES_PER_RADIAN = 160
# A network's depth has no finer detail than this.
_GUESS_SAMPLES_PER_RADIAN = 100
_FEWEST_COLUMNS = 100


def sample_stride(camera: Camera, is_monocular: bool = False) -> int:
    """Every this many pixels are sampled, which gives the same angles at any resolution."""
    density = _GUESS_SAMPLES_PER_RADIAN if is_monocular else _SAMPLES_PER_RADIAN
    return max(min(round(camera.fx / density), camera.width // _FEWEST_COLUMNS), 1)


@dataclass(frozen=True)
class LevelRays:
    """(h, w) for every `stride`th pixel. Times its depth, a ray is its point less the camera's."""

    stride: int
    x: Floats
    y: Floats
    forward: Floats
    left: Floats
    up: Floats
    reach: Floats
    """Horizontal metres for each metre of depth."""
    beam: Array
    first_angle: float
    beam_angle: float
    beams: int
    floor_normal: Floats
    """(3,) in the optical frame."""
    quarter_turns: int
    """Anticlockwise, that bring the image's lowest side to its foot."""

    @property
    def samples_per_radian(self) -> float:
        """Across the middle of the image."""
        return float((len(self.x) - 1) / (np.ptp(self.x) or 1))

    def upright(self, grid: Array) -> Array:
        """A view of an (h, w) array with the floor at the bottom, however the camera is rolled."""
        return np.rot90(grid, self.quarter_turns) if self.quarter_turns else grid


def level_rays(
    camera: Camera, stride: int, floor_from_optical: Floats, beam_deg: float
) -> LevelRays:
    """The rays of every `stride`th pixel, turned into the floor frame.

    Args:
        camera: A pinhole camera.
        stride: From `sample_stride`.
        floor_from_optical: (4, 4); only its rotation is used.
        beam_deg: The scan's finest angular step. It is widened until every beam has rays.
    """
    return _level_rays(camera, stride, tuple(floor_from_optical[:3, :3].ravel().tolist()), beam_deg)


@functools.lru_cache(maxsize=4)
def _level_rays(
    camera: Camera, stride: int, rotation: tuple[float, ...], beam_deg: float
) -> LevelRays:
    x, y = camera.decimated(stride).slopes()
    forward, left, up = (
        a * x + (b * y + c)[:, None] for a, b, c in np.reshape(rotation, (3, 3)).astype(np.float32)
    )
    reach = np.sqrt(forward * forward + left * left) + np.float32(1e-6)
    # Rays that look down spread wider in bearing, and every beam needs some in each row.
    beam_angle = max(
        math.radians(beam_deg), 1.1 * stride / camera.fx / max(float(reach.min()), 0.5)
    )
    beam = np.rint(np.arctan2(left, forward) * np.float32(1 / beam_angle)).astype(np.int32)
    first = int(beam.min())
    return LevelRays(
        stride,
        x,
        y,
        forward,
        left,
        up,
        reach,
        beam - first,
        first * beam_angle,
        beam_angle,
        int(beam.max()) - first + 1,
        np.array(rotation[6:], np.float32),
        round(math.atan2(rotation[6], -rotation[7]) / (math.pi / 2)) % 4,
    )
