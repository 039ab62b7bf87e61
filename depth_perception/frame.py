"""What goes into a backend, and what comes out."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar, cast

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.rectification import rectifier
from depth_perception.camera.stereo import StereoRig, check_equal_sizes, check_pair
from depth_perception.errors import BackendError, InputError
from depth_perception.geometry.units import clean_metres
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask

Field = TypeVar("Field")

MEASURED_SIGMA = 0.01
"""What a sensor's own pixels are taken to be good to."""
UNCALIBRATED_SIGMA = 0.2
"""What a model that says nothing of its error is taken to be good to."""
SIGMAS_IN_90 = math.log(10) / math.sqrt(2)
"""Nine errors in ten are within this many times `sigma`."""

_IMAGE_TYPES = {
    **dict.fromkeys(("depth", "relative", "sigma", "boundaries"), np.float32),
    "measured": np.bool_,
    "labels": np.uint8,
}


@dataclass(frozen=True)
class Detection:
    """A box from your own object detector, for `Frame.detections`.

    Attributes:
        label: The name of the object's class.
        box: Left, top, right and bottom, in pixels of `Frame.rgb`.
        score: The detector's confidence, from 0 to 1.
    """

    label: str
    box: tuple[float, float, float, float]
    score: float = 1.0


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment of one camera. Every image has the camera's size, (H, W).

    Attributes:
        camera: The intrinsics, with any distortion.
        rgb: (H, W, 3) uint8 in RGB order. A frame needs this, `depth` or both.
        depth: (H, W) float metres along z, aligned to `rgb`. 0 and NaN mean unknown.
        stamp_ns: When it was taken, in nanoseconds. Without it nothing is filtered or tracked over time.
        pose: (4, 4) world_from_optical in metres: where the camera is in a fixed frame. As the
            camera moves, it corrects depth that is estimated from colour.
        distrust: (H, W) bool, true where `depth` is not to be used.
        frame_id: The name of the optical frame: x right, y down, z forward.
        anchor_points: (N, 3) metres in the optical frame, from another sensor such as a lidar. They
            correct the scale of depth that is estimated from colour.
        detections: Boxes in `rgb`, to be given distances.
        allow_far_depth: Take `depth` as metres even if nearly all of it is beyond 40 m. Otherwise such a
            frame has no depth, since it is far more likely to be in millimetres.
        base_pose: (4, 4) world_from_base in metres, with x forward and z up, as wheel odometry gives
            it. It stands in for `pose` where the camera's mount is unknown.
        right: The right image of a rectified stereo pair, of which `rgb` is the left. Either may
            then also be (H, W) grey.
        baseline_m: Metres from the left lens to the right one. A pair needs it.
        disparity_offset: The right camera's `cx` less the left one's, in pixels. Depth is
            `fx * baseline_m / (x_left - x_right + disparity_offset)`.
    """

    camera: Camera
    rgb: Bytes | None = None
    depth: Floats | None = None
    stamp_ns: int | None = None
    pose: Floats | None = None
    distrust: Mask | None = None
    frame_id: str = "camera_optical_frame"
    anchor_points: Floats | None = None
    detections: Sequence[Detection] | None = None
    allow_far_depth: bool = False
    base_pose: Floats | None = None
    right: Bytes | None = None
    baseline_m: float | None = None
    disparity_offset: float = 0.0

    def __post_init__(self) -> None:
        if self.right is not None:
            self._store_pair()
        if self.rgb is None and self.depth is None:
            raise InputError("a frame needs rgb, depth or both")
        if self.rgb is not None:
            self._store("rgb", self.rgb, (*self.camera.shape, 3), np.uint8, np.uint8)
        if self.depth is not None:
            self._store("depth", self.depth, self.camera.shape, np.floating, np.float32)
        if self.distrust is not None:
            self._store("distrust", self.distrust, self.camera.shape, np.generic, np.bool_)
        for name in ("pose", "base_pose"):
            if getattr(self, name) is not None:
                self._store(name, getattr(self, name), (4, 4), np.number, np.float64)
        if self.anchor_points is not None:
            self._store(
                "anchor_points",
                self.anchor_points,
                (len(self.anchor_points), 3),
                np.number,
                np.float32,
            )

    @classmethod
    def from_pair(cls, rig: StereoRig, left: Bytes, right: Bytes, **fields: Any) -> Frame:
        """The frame of two images as the rig's cameras took them, which this rectifies.

        `fields` are the frame's others. A `pose` and a `distrust` mask are the left camera's own.
        """
        check_equal_sizes(left.shape, right.shape)
        taken = cls(rig.left.source, np.dstack([left] * 3) if left.ndim == 2 else left, **fields)
        assert taken.rgb is not None
        distrust, pose = rig.blind_pixels(), taken.pose
        if taken.distrust is not None:
            distrust = rig.left(taken.distrust) | (False if distrust is None else distrust)
        return replace(
            taken,
            camera=rig.left.camera,
            rgb=rig.left(taken.rgb),
            depth=None,
            pose=None if pose is None else pose @ rig.left.rectified_from_source.T,
            distrust=distrust,
            right=rig.right(right),
            baseline_m=rig.baseline_m,
            disparity_offset=rig.disparity_offset,
        )

    def rectified(self) -> Frame:
        """The frame as a pinhole camera with the same optical axes would have seen it."""
        if not self.camera.is_distorted:
            return self
        lens = rectifier(self.camera)
        return replace(
            self,
            camera=lens.camera,
            rgb=None if self.rgb is None else lens.colour(self.rgb),
            depth=None if self.depth is None else lens.nearest(self.depth),
            distrust=None if self.distrust is None else lens.nearest(self.distrust),
        )

    def _store_pair(self) -> None:
        if self.rgb is None:
            raise InputError("a frame with a right image needs the left one as rgb")
        left, right = (
            np.dstack([image] * 3) if image.ndim == 2 else image
            for image in (np.asarray(self.rgb), np.asarray(self.right))
        )
        check_pair(self.camera, left.shape, right.shape, self.baseline_m, self.disparity_offset)
        object.__setattr__(self, "rgb", left)
        self._store("right", right, (*self.camera.shape, 3), np.uint8, np.uint8)

    def _store(self, name: str, given: Any, shape: tuple[int, ...], kind: Any, dtype: Any) -> None:
        array = np.asarray(given)
        if array.shape != shape:
            raise InputError(
                f"{name} has shape {array.shape}, not {shape}; the camera is "
                f"{self.camera.width}x{self.camera.height} (see Camera.resized)"
            )
        if not np.issubdtype(array.dtype, kind):
            wanted = "float metres" if name == "depth" else np.dtype(dtype).name
            raise InputError(f"{name} is {array.dtype}: convert it to {wanted}")
        object.__setattr__(self, name, np.ascontiguousarray(array, dtype))


class Lazy(Generic[Field]):
    """A value that is computed when first read, and then kept."""

    def __init__(self, compute: Callable[[], Field]) -> None:
        self._compute: Callable[[], Field] | None = compute

    def get(self) -> Field:
        if (compute := self._compute) is not None:
            self._value = compute()
            self._compute = None
        return self._value


class _LazyField(Generic[Field]):
    """An attribute of `Estimate` that may be given as a `Lazy`, and is None when not given."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimate: Estimate, owner: type | None = None) -> Field:
        value = estimate._fields.get(self._name)
        return cast(Field, value.get() if isinstance(value, Lazy) else value)


class Estimate:
    """Depth, and whatever else a backend knows of a frame. Every image has the input's size.

    A field that the backend does not give is None. A backend may pass any field as a `Lazy`, so that
    a field nobody reads costs nothing.
    """

    camera = _LazyField[Camera]()
    """The pinhole camera that every image here lines up with."""
    rgb = _LazyField["Bytes | None"]()
    """(H, W, 3) uint8: the colour image, with the lens's distortion removed."""
    stamp_ns = _LazyField["int | None"]()
    """The frame's stamp, in nanoseconds."""
    depth = _LazyField[Floats]()
    """(H, W) float32 metres along z. NaN is unknown, +inf nothing in range, -inf too close."""
    measured = _LazyField[Mask]()
    """(H, W) bool, true where the depth came from the sensor, or from a sure stereo match."""
    sigma = _LazyField["Floats | None"]()
    """(H, W) float32: the standard deviation of log depth. 0.1 means an error of about 10%."""
    problem = _LazyField["Problem | None"]()
    """A `Problem` that says why the frame has no depth, or None."""
    warning = _LazyField["str | None"]()
    """Text that says why the backend did less than usual with this frame, or None."""
    normals = _LazyField["Floats | None"]()
    """(H, W, 3) unit vectors in the optical frame, facing the camera."""
    boundaries = _LazyField["Floats | None"]()
    """(H, W) float32: the chance that a pixel lies where one surface hides another."""
    labels = _LazyField["Bytes | None"]()
    """(H, W) uint8: NYU's classes, 1 to 40. `depth_perception.classes.NAMES` names them."""
    relative = _LazyField["Floats | None"]()
    """(H, W) float32 depth up to an unknown scale, from a backend that cannot give metres."""
    network_maps = _LazyField[Any]()
    """The colour network's own small maps, for later stages: it runs once a frame."""

    def __init__(self, *, camera: Camera, depth: Floats | Lazy[Floats], **fields: object) -> None:
        self._fields: dict[str, object] = {"measured": Lazy(lambda: np.zeros(camera.shape, bool))}
        self._confidence: Floats | None = None
        self._set({"camera": camera, "depth": depth, **fields})

    @classmethod
    def of_sensor(cls, frame: Frame) -> Estimate:
        """What is known of a rectified frame before any backend has run."""
        depth = Lazy(lambda: _trusted_depth(frame))
        return cls(
            camera=frame.camera,
            rgb=frame.rgb,
            stamp_ns=frame.stamp_ns,
            depth=depth,
            measured=Lazy(lambda: ~np.isnan(depth.get())),
        )

    def updated(self, **fields: object) -> Estimate:
        """A copy with these fields replaced. The others stay as they are, computed or not."""
        changed = copy.copy(self)
        changed._set(fields)
        return changed

    def guessed(self, **fields: object) -> Estimate:
        """Like `updated`, but no pixel counts as measured. A stage that sees only colour uses it."""
        return self.updated(measured=Lazy(lambda: np.zeros(self.camera.shape, bool)), **fields)

    def refused(self, problem: str) -> Estimate:
        """A copy with all depth unknown. `problem` is a `Problem`, or plain text."""
        depth, sigma = np.full((2, *self.camera.shape), np.nan, np.float32)
        return self.guessed(depth=depth, sigma=sigma, problem=problem)

    @property
    def confidence(self) -> Floats:
        """(H, W) float32: the chance that the error is under 10%. With no `sigma`, 1 where measured."""
        if self._confidence is None:
            if self.sigma is None:
                self._confidence = self.measured.astype(np.float32)
            else:
                self._confidence = sigma_to_confidence(self.sigma)
                self._confidence[np.isnan(self.depth)] = 0
        return self._confidence

    def sigma_after_filling(self, depth: Floats, filled_sigma: Floats | np.float32) -> Floats:
        """`sigma` for `depth`, which is this estimate's with some of its holes filled."""
        kept = np.float32(MEASURED_SIGMA) if self.sigma is None else self.sigma
        sigma = np.where(np.isnan(self.depth), filled_sigma, kept)
        sigma[np.isnan(depth)] = np.nan
        return sigma

    def _set(self, fields: dict[str, object]) -> None:
        for name in fields:
            if not isinstance(vars(Estimate).get(name), _LazyField):
                raise TypeError(f"Estimate has no field {name!r}")
        self._fields = {**self._fields, **fields}
        for name in fields.keys() & _IMAGE_TYPES.keys():
            self._fields[name] = _conformed(name, fields[name], self.camera)
        if "problem" in fields:
            self._fields["problem"] = _as_problem(fields["problem"])
        self._confidence = None


def sigma_to_confidence(sigma: Floats) -> Floats:
    """The chance of an error under 10%. Errors in log depth have a Laplace law's heavy tails."""
    with np.errstate(divide="ignore"):
        chance: Array = np.float32(-math.sqrt(2) * math.log(1.1)) / sigma
    np.exp(chance, out=chance)
    np.subtract(1, chance, out=chance)
    return np.fmax(chance, 0, out=chance)


def _conformed(name: str, given: Any, camera: Camera) -> Any:
    """Kernels check neither an image's size nor its type, and anyone may write a backend."""
    if given is None:
        return None
    if isinstance(given, Lazy):
        return Lazy(lambda: _conformed(name, given.get(), camera))
    image, dtype = np.asarray(given), _IMAGE_TYPES[name]
    if image.shape != camera.shape or (name == "depth" and image.dtype.kind != "f"):
        raise BackendError(
            f"a backend gave {name} as {image.dtype} of shape {image.shape}: "
            f"it must be {np.dtype(dtype)} of the image's shape, {camera.shape}"
        )
    return np.ascontiguousarray(image, dtype)


def _as_problem(given: Any) -> Any:
    """A stage may give plain text."""
    if isinstance(given, Lazy):
        return Lazy(lambda: _as_problem(given.get()))
    if not given:
        return None
    return given if isinstance(given, Problem) else Problem(Cause.NO_DEPTH, given)


def _trusted_depth(frame: Frame) -> Floats:
    if frame.depth is None:
        return np.full(frame.camera.shape, np.nan, np.float32)
    depth = clean_metres(frame.depth)
    if frame.distrust is not None:
        depth[frame.distrust] = np.nan
    return depth
