"""Rendered obstacle courses with exact answers, for the navigation benchmark and the tests."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depth_perception import Camera, Estimate, Frame, Pipeline, load_backend
from depth_perception.backends import Backend, Stage, StageOptions
from depth_perception.classes import NAMES
from depth_perception.geometry.poses import mounted_pose, transform_points
from depth_perception.rendering.scene import Solid, box, render
from depth_perception.rendering.sensor_noise import SENSORS, add_sensor_noise
from depth_perception.result import Result
from depth_perception.utils.arrays import Array, Floats

CAMERA = Camera.from_hfov(640, 480, 70)
MOUNTS = list(itertools.product((0.1, 0.3, 0.8, 1.5), (0, 12, 24, 35), (0, 5)))
"""Height, pitch and roll."""

ROOM = box((0, 0, 1.3), (6.4, 5, 2.6))
BOX = box((2.025, 0.15, 0.025), (0.05, 0.05, 0.05))
POLE = box((1.51, -0.25, 0.6), (0.02, 0.02, 1.2))
STEP = 0.15
_VOXEL = np.array([0.05, 0.05, 0.1])


@dataclass(frozen=True)
class View:
    frame: Frame
    pose: Floats
    points: Floats
    """HxWx3 true points in the floor's frame."""
    seen: Array


def look(
    solids: Sequence[Solid],
    mount: tuple[float, float, float],
    noise: str | None = None,
    stamp_ns: int | None = None,
    camera: Camera = CAMERA,
) -> View:
    pose = mounted_pose(*mount)
    depth, seen = render(solids, camera, pose)
    x, y = np.meshgrid(*camera.slopes())
    with np.errstate(invalid="ignore"):
        points = transform_points(pose, np.dstack([x, y, np.ones_like(x)]) * depth[..., None])
    if noise:
        depth = add_sensor_noise(
            depth, SENSORS[noise], np.random.default_rng(abs(int(100 * sum(mount))))
        )
    return View(Frame(camera, depth=depth, stamp_ns=stamp_ns), pose, points, seen)


def stated(mount: tuple[float, float, float]) -> dict[str, float]:
    return dict(zip(("camera_height", "camera_pitch_deg", "camera_roll_deg"), mount, strict=True))


def drive(view: View, mount: tuple[float, float, float]) -> Result:
    return Pipeline(load_backend("passthrough"), **stated(mount))(view.frame)


def run_course(mount: tuple[float, float, float], noise: str | None = None) -> dict[str, float]:
    """`scan_error_m`, `floor_marks`, and 1 or 0 for each trial whose subject this camera sees."""
    view = look([ROOM, BOX, POLE], mount, noise)
    result = drive(view, mount)
    marks = transform_points(view.pose, result.surroundings.obstacles)
    near = {
        name: np.hypot(*(marks[:, :2] - solid.world_from_unit[:2, 3]).T) < 0.15
        for name, solid in (("box", BOX), ("pole", POLE))
    }
    at_a_wall = (np.abs(marks[:, :2]) > 0.85 * np.array([3.2, 2.5])).any(axis=1)
    figures = {
        "floor_marks": float(np.sum(~(at_a_wall | near["box"] | near["pole"]))),
        **_scan_error(view, result),
    }
    emptied = drive(look([ROOM], mount, noise), mount).surroundings.clearing
    for index, name in ((1, "box"), (2, "pole")):
        # It is in view if the camera sees some of it clear of the floor, and not at the image's rim.
        if ((view.seen == index) & (view.points[..., 2] > 0.045))[12:-12].any():
            figures[f"{name}_found"] = float(near[name].any())
        if near[name].any():
            figures[f"{name}_cleared"] = _cleared_share(
                marks[near[name]], transform_points(view.pose, emptied), mount[0]
            )
    covered = Frame(CAMERA, depth=np.full(CAMERA.shape, np.nan, np.float32))
    guard = transform_points(
        view.pose, drive(View(covered, view.pose, view.points, view.seen), mount).surroundings.guard
    )
    return {**figures, **_step(mount, noise), "covered_stops": float(stops(guard))}


def stops(points: Floats) -> bool:
    """What Nav2's collision monitor makes of points in the base frame, with its default heights."""
    x, y, z = points.T
    return bool(np.sum((x > 0) & (x < 0.5) & (np.abs(y) < 0.3) & (z >= 0.05) & (z <= 0.5)) >= 4)


def _scan_error(view: View, result: Result) -> dict[str, float]:
    """How far ranges lie outside the true ones of their beam and its neighbours; 1 m for a miss."""
    scan, points = result.scan, view.points[12:-12, 12:-12].reshape(-1, 3)
    points = points[(points[:, 2] > 0.25) & (points[:, 2] < 1.7)]
    beams = np.rint(
        (np.arctan2(points[:, 1], points[:, 0]) - scan.angle_min) / scan.angle_increment
    ).astype(int)
    truth = np.full(len(scan.ranges), np.inf)
    np.minimum.at(truth, beams.clip(0, len(truth) - 1), np.hypot(points[:, 0], points[:, 1]))
    trios = np.lib.stride_tricks.sliding_window_view(truth, 3)
    # The low box is judged on its own.
    judged = (trios.max(axis=1) < scan.range_max) & (
        np.abs(scan.angles[1:-1] - np.arctan2(0.15, 2)) > 0.03
    )
    if not judged.any():
        return {}
    found, trios = scan.ranges[1:-1][judged], trios[judged]
    errors = np.nan_to_num(
        np.maximum(trios.min(axis=1) - found, found - trios.max(axis=1)).clip(0, 1), nan=1
    )
    return {
        "scan_error_m": float(errors.max()),
        "scan_median_error_m": float(np.median(np.abs(found - trios[:, 1]))),
    }


def _step(mount: tuple[float, float, float], noise: str | None) -> dict[str, float]:
    """A step down across the way, where the camera sees its edge and the ground beyond."""
    height, pitch, _ = mount
    edge = float(np.clip(height / np.tan(np.radians(pitch + 12)), 0.1, 3))
    if np.degrees(np.arctan2(height, edge)) > pitch + 22:
        return {}
    hall = box((0, 0, 1.5 - STEP), (20, 20, 3))
    view = look([hall, box((edge - 5, 0, -STEP / 2), (10, 20, STEP))], mount, noise)
    found = drive(view, mount).surroundings
    marks, cleared = (
        transform_points(view.pose, points) for points in (found.obstacles, found.clearing)
    )
    ahead, cleared = (
        marks[np.abs(marks[:, 1]) < 0.2 * edge, 0],
        cleared[np.abs(cleared[:, 1]) < 0.2 * cleared[:, 0], 0],
    )
    is_marked = len(ahead) > 0 and (np.abs(ahead - edge) < 0.05 + 0.03 * edge).all()
    return {
        "step_marked": float(is_marked),
        "step_not_cleared": float((cleared <= edge + 0.02).all()),
    }


def _cleared_share(marks: Floats, ends: Floats, height: float) -> float:
    """Of the marked voxels, those that a ray crosses as Nav2's voxel layer traces it."""
    origin = np.array([0, 0, height])
    lengths = np.linalg.norm(ends - origin, axis=1)
    directions, crossed = (ends - origin) / lengths[:, None], []
    for voxel in np.unique(np.floor(marks / _VOXEL), axis=0):
        with np.errstate(divide="ignore", invalid="ignore"):
            faces = (np.array([voxel, voxel + 1]) * _VOXEL - origin)[:, None] / directions
        enter, leave = faces.min(axis=0).max(axis=1), faces.max(axis=0).min(axis=1)
        # The layer stops each ray two cells short.
        crossed.append(((enter < leave) & (enter < lengths - 2 * _VOXEL[0])).any())
    return float(np.mean(crossed))


class _Misjudging(Stage):
    def __init__(self, factor: float, is_relative: bool) -> None:
        super().__init__(StageOptions())
        self._factor, self._is_relative = np.float32(factor), is_relative

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        guess = frame.depth * self._factor
        fields = (
            {"depth": np.full_like(guess, np.nan), "relative": guess}
            if self._is_relative
            else {"depth": guess}
        )
        return before.updated(
            measured=np.zeros(guess.shape, bool),
            sigma=np.full_like(guess, 0.05),
            labels=frame.rgb[..., 0],
            **fields,
        )


def misjudging(factor: float, is_relative: bool = False) -> Backend:
    """A monocular backend that is right but for its scale: it reads what `as_monocular` gives."""
    return Backend("misjudging", [_Misjudging(factor, is_relative)])


def as_monocular(view: View, **fields: object) -> Frame:
    """A frame with its true depth, whose nearly black picture holds the labels of floor and wall."""
    labels = np.where(
        np.abs(view.points[..., 2]) < 0.001, NAMES.index("floor"), NAMES.index("wall")
    )
    return Frame(
        view.frame.camera,
        np.dstack([labels.astype(np.uint8)] * 3),
        view.frame.depth,
        view.frame.stamp_ns,
        **fields,
    )


def lidar(view: View, height: float = 0.25) -> Floats:
    """What a level scanner sees of the scene, in the optical frame."""
    points = view.points[np.abs(view.points[..., 2] - height) < 0.005]
    return transform_points(np.linalg.inv(view.pose), points[:: len(points) // 200 + 1])
