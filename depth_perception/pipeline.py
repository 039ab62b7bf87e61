"""The path of one frame, shared by the node, the command line and the Python API."""

import functools
import itertools

from depth_perception.backends import Backend
from depth_perception.camera import Camera
from depth_perception.config import PipelineConfig
from depth_perception.filters.scale import ScaleAnchor
from depth_perception.filters.temporal import TemporalFilter
from depth_perception.frame import Estimate, Frame, Lazy
from depth_perception.geometry.poses import TransformLookup
from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.ground.tracker import GroundTracker
from depth_perception.navigation.robot_body import RobotBody
from depth_perception.objects.finder import ObjectFinder
from depth_perception.result import Result
from depth_perception.utils.options import build

_LONGEST_GAP_NS = 2 * 10**9


class Pipeline:
    """Runs a backend over a stream of frames, and owns all that is kept between them.

    Give a `PipelineConfig`, or options by their dotted names: `**{"cloud.decimation": 1}`.
    `lookup` answers for TF, where `base_frame` is set.
    """

    def __init__(
        self,
        backend: Backend,
        config: PipelineConfig | None = None,
        lookup: TransformLookup | None = None,
        **options: object,
    ) -> None:
        if isinstance(backend, str):
            raise TypeError(f"give load_backend({backend!r}), not the name")
        if config is not None and options:
            raise TypeError("give a config or options, not both")
        self.backend, self._lookup = backend, lookup
        self.config = config or build(PipelineConfig, options)
        self._body = RobotBody(self.config.robot)
        self._track_numbers = itertools.count(1)
        self.reset()

    def __call__(self, frame: Frame) -> Result:
        return self.follow(frame, self.backend(frame))

    def follow(self, frame: Frame, estimate: Estimate) -> Result:
        """The steps after the backend, for estimates that were made ahead, in parallel."""
        now_s = self._advance(frame)
        is_monocular = not (
            self.backend.uses_depth or (frame.depth is not None and estimate.measured.any())
        )
        ground_estimator = GroundPlaneEstimator(
            frame,
            estimate,
            is_monocular,
            self._body.in_image(frame.camera),
            self.config,
            self._lookup,
        )
        scale = None
        if is_monocular:
            estimate, scale = self._anchor(frame, estimate, ground_estimator, now_s)
            if self.config.steady and frame.stamp_ns and estimate.rgb is not None:
                estimate = estimate.updated(depth=self._steady(estimate.depth, estimate.rgb))
        ground = Lazy(
            functools.partial(self._ground, ground_estimator, scale.factor if scale else 1.0, now_s)
        )
        find_objects = functools.partial(self._objects, now_s=now_s)
        return Result(frame, estimate, self.config, scale, ground, self._body, find_objects)

    def reset(self) -> None:
        """Forget the frames so far."""
        self._anchor = ScaleAnchor(self.config.anchor)
        self._steady = TemporalFilter()
        self._ground = GroundTracker()
        self._objects = ObjectFinder(self.config.objects, self._track_numbers)
        self._before: tuple[Camera, int] | None = None

    def _advance(self, frame: Frame) -> float:
        """The frame's time in seconds. It starts afresh unless the frame follows the one before."""
        stamp_ns, before = frame.stamp_ns or 0, self._before
        if not (
            before
            and before[1]
            and before[0] == frame.camera
            and 0 < stamp_ns - before[1] <= _LONGEST_GAP_NS
        ):
            self.reset()
        self._before = (frame.camera, stamp_ns)
        return stamp_ns / 1e9
