"""The path of one frame, shared by the node, the command line and the Python API."""

import dataclasses
import itertools
import time
from collections.abc import Callable, Iterable, Sequence

from depth_perception.backends import Backend
from depth_perception.camera import Camera
from depth_perception.config import PipelineConfig
from depth_perception.errors import ConfigError
from depth_perception.filters.anchors import measure_scale
from depth_perception.filters.odometry.anchor import OdometryReading
from depth_perception.filters.odometry.frames import FrameOdometry
from depth_perception.filters.scale import Scale, ScaleFilter, apply_scale, correct_shape
from depth_perception.filters.temporal import TemporalFilter
from depth_perception.frame import Detection, Estimate, Frame
from depth_perception.geometry.poses import TransformLookup
from depth_perception.ground.estimator import GroundPlaneEstimator
from depth_perception.ground.tracker import GroundTracker
from depth_perception.navigation.detector import ObstacleDetector
from depth_perception.navigation.freeze_detector import FreezeDetector
from depth_perception.navigation.obstacles import Obstacles
from depth_perception.navigation.outputs import NavigationOutputs
from depth_perception.navigation.robot_body import RobotBody
from depth_perception.navigation.safety import assess_safety, frozen_stream, late_frame
from depth_perception.objects import FoundObject
from depth_perception.objects.finder import ObjectFinder, uses_labels
from depth_perception.problems import Problem
from depth_perception.result import OutputGroup, Result
from depth_perception.utils.options import build, suggest

_LONGEST_GAP_NS = 2 * 10**9
_UNSTAMPED_PERIOD_S = 0.1


class Pipeline:
    """Runs a backend over one camera's frames, in order, and holds all state between them.

    Args:
        backend: From `load_backend`. It may be replaced between frames, and tracks go on.
        config: The settings, as a `depth_perception.config.PipelineConfig`.
        lookup: A function that stands in for TF when `base_frame` is set. For each frame it is called
            as `lookup(base_frame, frame.frame_id, stamp_ns)`, and returns the (4, 4) matrix that takes
            points from the optical frame into the base frame, in metres. If it raises
            `depth_perception.errors.TransformError`, that frame stops the robot.
        outputs: Any of "depth", "navigation" and "objects". What is left out costs nothing.
        clock: For a live camera, a function that returns the present time in nanoseconds on the
            stamps' clock, such as `time.time_ns`. Without it no frame counts as late.
        freeze_detector: Share one `FreezeDetector` with the pipeline that this one replaces, so that
            new settings do not hide a frozen camera.
        options: The settings as keywords, in place of `config`. They have the names of the node's
            parameters: `camera_height=0.3`, or `**{"cloud.decimation": 1}`.

    Example:
        >>> pipeline = Pipeline(load_backend("mono"), camera_height=0.3, clock=time.time_ns)
        >>> result = pipeline(Frame(camera, rgb, stamp_ns=time.time_ns()))
        >>> result.safety.go, result.scan, result.objects
    """

    def __init__(
        self,
        backend: Backend,
        config: PipelineConfig | None = None,
        lookup: TransformLookup | None = None,
        *,
        outputs: Iterable[OutputGroup | str] = tuple(OutputGroup),
        clock: Callable[[], int] | None = None,
        freeze_detector: FreezeDetector | None = None,
        **options: object,
    ) -> None:
        if isinstance(backend, str):
            raise TypeError(f"give load_backend({backend!r}), not the name")
        if config is not None and options:
            raise TypeError("give a config or options, not both")
        self.backend = backend
        self.config = config or build(PipelineConfig, options)
        self.select_outputs(outputs)
        self._lookup, self._clock = lookup, clock
        self._body = RobotBody(self.config.robot)
        self._obstacle_detector = ObstacleDetector(self.config.obstacles, self._body)
        self._freeze_detector = freeze_detector or FreezeDetector()
        self._track_numbers = itertools.count(1)
        self._restart_tracking()
        self._restart_scale()

    def __call__(self, frame: Frame, estimate: Estimate | None = None) -> Result:
        """Process the next frame. Give its `estimate` if the backend has made that already."""
        started_s, config = time.monotonic(), self.config
        now_s, unchanged_s = self._advance(frame), self.observe(frame)
        robot = self._body.in_image(frame.camera)

        estimate = estimate or self.backend(frame)
        is_monocular = self._is_monocular(frame, estimate)
        odometry = OdometryReading()
        if is_monocular and config.anchor.enabled:
            odometry = self._odometry.update(frame, estimate, now_s, robot)
        # The floor and the ranges are compared with the depth in its corrected shape.
        estimate = correct_shape(estimate, odometry)
        floor = GroundPlaneEstimator(frame, estimate, is_monocular, robot, config, self._lookup)

        scale = Scale()
        if is_monocular:
            scale = self._update_scale(floor, odometry, now_s)
            estimate = self._filter(frame, apply_scale(estimate, scale, odometry))

        ground = obstacles = objects = navigation = None
        if self._needs_obstacles(frame, is_monocular):
            ground = self._ground_tracker.update(floor, scale.factor, now_s)
            obstacles = self._obstacle_detector(floor, estimate, ground, scale)

        if OutputGroup.OBJECTS in self._outputs:
            is_measured = not is_monocular and ground is not None and ground.pose is not None
            objects = self._track_objects(frame, estimate, obstacles if is_measured else None)

        stream_problem = frozen_stream(unchanged_s, config) or self._late(frame, started_s)
        if OutputGroup.NAVIGATION in self._outputs:
            assert ground is not None and obstacles is not None
            present = stream_problem or obstacles
            navigation = NavigationOutputs(
                assess_safety(present, config),
                ground,
                present if isinstance(present, Obstacles) else None,
                config,
            )

        return Result(
            frame, estimate, config, is_monocular, scale, robot, stream_problem, navigation, objects
        )

    def select_outputs(self, outputs: Iterable[OutputGroup | str]) -> None:
        """Choose what the results of the next frames hold."""
        chosen = set()
        for output in [outputs] if isinstance(outputs, str) else outputs:
            try:
                chosen.add(OutputGroup(output))
            except ValueError:
                known = (group.value for group in OutputGroup)
                raise ConfigError(
                    f"outputs has {output!r}: {suggest(str(output), known)}"
                ) from None
        self._outputs = chosen

    def observe(self, frame: Frame) -> float:
        """Seconds since the camera's last new image. Call it for frames that are not processed."""
        if self._clock is not None:
            # A frozen driver may repeat its stamp too, and simulated time may stand still.
            return self._freeze_detector.update(frame, time.monotonic())
        return self._freeze_detector.update(frame, frame.stamp_ns / 1e9) if frame.stamp_ns else 0.0

    def add_detections(self, result: Result, detections: Sequence[Detection]) -> Result:
        """Add objects to a result, for boxes that arrive after their frame was processed.

        Call it in frame order, on a pipeline whose `outputs` leave out "objects".
        """
        frame = dataclasses.replace(result.frame, detections=detections)
        objects = self._track_objects(frame, result.estimate, None)
        return dataclasses.replace(result, frame=frame, _objects=objects)

    def reset(self) -> None:
        """Forget the frames so far."""
        self._freeze_detector = FreezeDetector()
        self._restart_tracking()
        self._restart_scale()

    def _restart_scale(self) -> None:
        self._odometry = FrameOdometry(self.config, self._lookup)
        self._scale_filter = ScaleFilter(self.config.anchor)
        self._unstamped_s = 0.0

    def _restart_tracking(self) -> None:
        self._temporal_filter, self._filtered_patches = TemporalFilter(), self.backend.patches
        self._ground_tracker = GroundTracker(self._lookup)
        self._object_finder = ObjectFinder(self._track_numbers)
        self._previous: tuple[Camera, int] | None = None

    def _advance(self, frame: Frame) -> float:
        """The frame's time in seconds. All starts afresh unless it follows the frame before."""
        stamp_ns = frame.stamp_ns or 0
        camera, previous_ns = self._previous or (None, 0)
        is_next = previous_ns and 0 < stamp_ns - previous_ns <= _LONGEST_GAP_NS
        if not (is_next and camera == frame.camera):
            self._restart_tracking()
            # Parallax needs no stamps, since the poses and the images say how frames follow.
            if stamp_ns or previous_ns or camera != frame.camera:
                self._restart_scale()
        self._previous = (frame.camera, stamp_ns)
        self._unstamped_s += _UNSTAMPED_PERIOD_S
        return stamp_ns / 1e9 or self._unstamped_s

    def _is_monocular(self, frame: Frame, estimate: Estimate) -> bool:
        # A backend of relative depth is fitted to a sensor's depth, where the frame has that.
        return not (self.backend.measures or (frame.depth is not None and estimate.measured.any()))

    def _update_scale(
        self, floor: GroundPlaneEstimator, odometry: OdometryReading, now_s: float
    ) -> Scale:
        if not (floor.frame.stamp_ns or odometry.is_tracked):
            self._scale_filter = ScaleFilter(self.config.anchor)
        evidence = measure_scale(floor) if self.config.anchor.enabled else []
        return self._scale_filter.update(
            evidence, floor.estimate.relative is not None, now_s, odometry
        )

    def _filter(self, frame: Frame, estimate: Estimate) -> Estimate:
        if not (self.config.steady and frame.stamp_ns) or estimate.rgb is None:
            return estimate
        # Another size draws other outlines, and the filter would keep the old ones as trembling.
        if self._filtered_patches != self.backend.patches:
            self._temporal_filter, self._filtered_patches = TemporalFilter(), self.backend.patches
        return estimate.updated(depth=self._temporal_filter.update(estimate.depth, estimate.rgb))

    def _needs_obstacles(self, frame: Frame, is_monocular: bool) -> bool:
        """With a sensor, objects include whatever stands on the floor."""
        return OutputGroup.NAVIGATION in self._outputs or (
            OutputGroup.OBJECTS in self._outputs
            and not is_monocular
            and uses_labels(frame, self.config.objects)
        )

    def _track_objects(
        self, frame: Frame, estimate: Estimate, measured: Obstacles | Problem | None
    ) -> list[FoundObject]:
        rays = measured.classification if isinstance(measured, Obstacles) else None
        robot = self._body.in_image(frame.camera)
        return self._object_finder.update(frame, estimate, robot, rays, self.config.objects)

    def _late(self, frame: Frame, started_s: float) -> Problem | None:
        if self._clock is None:
            return None
        return late_frame(frame.stamp_ns, self._clock(), time.monotonic() - started_s, self.config)
