"""Every setting: the source of ROS parameters, command-line flags and the docs' table."""

from dataclasses import dataclass, field

from depth_perception.errors import ConfigError
from depth_perception.utils.options import number_or_auto, option


@dataclass(frozen=True)
class CloudConfig:
    decimation: int = option(2, "Keep every Nth pixel of every Nth row in the cloud.", (1, 64))
    min_range: float = option(0.1, "Nearest depth in the cloud, metres.", (0.0, 1000.0))
    max_range: float = option(10.0, "Furthest depth in the cloud, metres.", (0.0, 1000.0))

    def __post_init__(self) -> None:
        _require_order(self, "cloud", "min_range", "max_range")


@dataclass(frozen=True)
class PreviewConfig:
    near: float = option(0.3, "Depth shown as red, metres.", (0.0, 1000.0))
    far: float = option(8.0, "Depth shown as blue, metres.", (0.0, 1000.0))

    def __post_init__(self) -> None:
        _require_order(self, "preview", "near", "far")


@dataclass(frozen=True)
class MountConfig:
    """Where the camera is over the floor. What is not given is fitted to the floor in view."""

    base_frame: str = option(
        "",
        "A level frame of the robot, such as base_footprint. If set, TF gives the camera's pose.",
    )
    odom_frame: str = option(
        "",
        "A frame of TF that stands still, such as odom. The camera's motion in it corrects depth "
        "from colour. Empty takes the topic odom, or a recording's own poses.",
    )
    base_height: float = option(
        0.0, "Height of base_frame's origin over the floor, metres.", (-10.0, 10.0)
    )
    camera_height: float = option(
        0.0,
        "Height of the lens above the floor, metres; 0 is unknown. "
        "It also corrects the scale of depth from colour.",
        (0.0, 100.0),
    )
    camera_pitch_deg: str = option(
        "auto",
        "Degrees by which the camera looks down. A number needs camera_height; auto finds it from the floor.",
    )
    camera_roll_deg: float = option(
        0.0,
        "Degrees clockwise, seen from behind. It applies when camera_pitch_deg is a number.",
        (-180.0, 180.0),
    )

    def __post_init__(self) -> None:
        if self.pitch_deg is not None and not self.camera_height:
            raise ConfigError("camera_pitch_deg needs camera_height")

    @property
    def is_mounted(self) -> bool:
        return bool(self.base_frame or self.camera_height)

    @property
    def pitch_deg(self) -> float | None:
        return number_or_auto("camera_pitch_deg", self.camera_pitch_deg, (-90, 90))


@dataclass(frozen=True)
class AnchorConfig:
    enabled: bool = option(
        True, "Correct the scale of depth from colour, by the floor, odometry or a lidar's ranges."
    )
    smoothing: float = option(
        0.3, "Time constant with which the scale correction is smoothed, seconds.", (0.0, 60.0)
    )
    timeout: float = option(
        5.0,
        "For this many seconds after its scale was last corrected, depth from colour may clear space.",
        (0.0, 3600.0),
    )


@dataclass(frozen=True)
class ObstacleConfig:
    min_height: float = option(
        0.03, "Lowest obstacle, metres; noise and uncertainty raise it.", (0.005, 10.0)
    )
    max_height: float = option(1.8, "Highest obstacle, metres.", (0.01, 100.0))
    min_range: float = option(
        0.1,
        "Anything nearer than this counts as too close and stops the robot, metres.",
        (0.01, 10.0),
    )
    max_range: float = option(
        4.0, "Obstacles are marked and space is cleared up to this range, metres.", (0.1, 100.0)
    )
    drop_depth: float = option(
        0.08, "Measured ground this far below the floor is a drop, metres.", (0.01, 100.0)
    )
    voxel_size: float = option(
        0.05, "Obstacle points are thinned to one in each cube of this size, metres.", (0.005, 1.0)
    )
    beam_deg: float = option(
        0.5,
        "Degrees between the scan's beams, if the image has enough pixels for that.",
        (0.1, 10.0),
    )

    def __post_init__(self) -> None:
        _require_order(self, "obstacles", "min_height", "max_height")
        _require_order(self, "obstacles", "min_range", "max_range")


@dataclass(frozen=True)
class CorridorConfig:
    width: float = option(
        0.6,
        "Width of the corridor, the strip ahead that is checked for go or stop, metres.",
        (0.05, 20.0),
    )
    length: float = option(1.5, "How far ahead the corridor must be known, metres.", (0.1, 50.0))
    max_unknown: float = option(
        0.25,
        "The robot stops when more than this share of the corridor's pixels is unknown.",
        (0.0, 0.99),
    )
    smallest_obstacle: float = option(
        0.02,
        "The robot stops at a hole in the depth that could hide a thing this wide within "
        "stop_distance, metres.",
        (0.001, 10.0),
    )
    stop_distance: float = option(
        0.5,
        "An obstacle in the corridor nearer than this makes the safety state stop, metres. "
        "Nav2 uses its own polygons instead.",
        (0.0, 50.0),
    )


@dataclass(frozen=True)
class RobotConfig:
    mask: str = option("", "A picture that is white where the camera sees the robot itself.")
    boxes: str = option(
        "",
        "The robot's body as `xmin ymin zmin xmax ymax zmax; ...` in base_frame, in "
        "metres. Without base_frame, the origin is on the floor under the camera.",
    )


@dataclass(frozen=True)
class ObjectConfig:
    source: str = option(
        "labels",
        "Where objects come from: the network's own classes, a detector, or the detections topic.",
        choices=("labels", "detector", "topic"),
    )
    detector: str = option(
        "facebook/detr-resnet-50", "A transformers detector: its hub id or folder."
    )
    min_score: float = option(0.7, "A detector's boxes with a lower score are ignored.", (0.0, 1.0))


@dataclass(frozen=True)
class StreamConfig:
    """When a camera's stream no longer shows the present."""

    stale_after: float = option(
        0.5,
        "The robot stops when a frame is older than this, or no result has come for this long, seconds.",
        (0.05, 600.0),
    )
    check_stamps: bool = option(
        True,
        "Take a frame's age from its stamp. Turn it off only for a camera whose stamps are zero "
        "or on a clock of its own; a delay before the node is then not noticed.",
    )
    frozen_after: float = option(
        2.0,
        "The robot stops when the camera has only repeated its images for this long, seconds. "
        "Set 0 for a simulator without noise.",
        (0.0, 3600.0),
    )


@dataclass(frozen=True)
class PipelineConfig(StreamConfig, MountConfig):
    """What becomes of an estimate."""

    depth_encoding: str = option(
        "32FC1", "Published depth: float metres, or millimetres.", choices=("32FC1", "16UC1")
    )
    steady: bool = option(True, "Average monocular depth over frames where the picture is still.")
    cloud: CloudConfig = field(default_factory=CloudConfig)
    preview: PreviewConfig = field(default_factory=PreviewConfig)
    anchor: AnchorConfig = field(default_factory=AnchorConfig)
    obstacles: ObstacleConfig = field(default_factory=ObstacleConfig)
    corridor: CorridorConfig = field(default_factory=CorridorConfig)
    robot: RobotConfig = field(default_factory=RobotConfig)
    objects: ObjectConfig = field(default_factory=ObjectConfig)


@dataclass(frozen=True)
class RuntimeConfig:
    """Where networks run."""

    device: str = option(
        "auto",
        "Where networks run; auto takes a GPU that it can use.",
        choices=("auto", "cpu", "cuda"),
    )
    runtime: str = option(
        "auto",
        "The library that runs networks; auto chooses by the device and the model file.",
        choices=("auto", "openvino", "onnxruntime", "torch"),
    )
    threads: int = option(0, "Inference threads; 0 chooses from the number of cores.", (0, 256))


@dataclass(frozen=True)
class BackendConfig(RuntimeConfig):
    backend: str = option(
        "",
        "A backend, or several joined by commas. Empty is complete for input with depth, "
        "stereo for a pair, and else mono.",
    )
    weights: str = option("", "A model file from `export`. Empty uses the shipped model.")


@dataclass(frozen=True)
class CameraConfig:
    """What overrides, or stands in for, the input's own description of its camera."""

    calibration: str = option("", "A calibration file, used in place of the input's intrinsics.")
    hfov_deg: float = option(
        0.0, "Horizontal field of view, used in place of the input's intrinsics.", (0.0, 179.0)
    )
    rectified: str = option(
        "auto",
        "Whether images are already free of distortion; auto assumes so for a topic named like image_rect.",
        choices=("auto", "true", "false"),
    )
    optical_frame: str = option("", "Frame of the outputs. Empty keeps the image's frame_id.")
    depth_scale: float = option(
        0.0,
        "Metres per unit of depth, such as 0.001 for millimetres; 0 takes the unit from the input.",
        (0.0, 1.0),
    )
    depth_to_color: str = option(
        "",
        "The depth camera's pose in the colour camera's optical frame, as `x y z qx qy qz qw`. "
        "Empty asks TF.",
    )
    max_stamp_gap: float = option(
        0.02,
        "A colour and a depth image are paired if their stamps differ by at most this, seconds.",
        (0.0, 10.0),
    )
    right_calibration: str = option(
        "", "The calibration file of a stereo pair's right camera; calibration is then the left's."
    )
    baseline_m: float = option(
        0.0,
        "Metres between a stereo pair's lenses; 0 takes it from the calibration.",
        (0.0, 5.0),
    )
    max_pair_gap: float = option(
        0.005,
        "A left and a right image are paired if their stamps differ by at most this, seconds. "
        "A camera that moves between the two gives wrong depth.",
        (0.0, 10.0),
    )


@dataclass(frozen=True)
class SourceConfig(CameraConfig):
    """Which part of a recording to read."""

    image_topic: str = option("", "A bag's colour topic. Empty finds it.")
    depth_topic: str = option("", "A bag's depth or disparity topic. Empty finds it.")
    right_topic: str = option(
        "", "A bag's topic of right images; image_topic has the left ones. Empty finds it."
    )
    camera_info_topic: str = option("", "A bag's CameraInfo topic for colour. Empty finds it.")
    right_camera_info_topic: str = option("", "The same for the right images.")
    split: str = option("", "Only the frames of this list, such as test; or all.")
    max_frames: int = option(0, "Stop after this many frames; 0 reads to the end.", (0, 10**12))


@dataclass(frozen=True)
class NodeConfig(PipelineConfig, CameraConfig, BackendConfig):
    autostart: bool = option(True, "Configure and activate without a lifecycle manager.")
    image_transport: str = option(
        "raw", "compressed subscribes to `<image>/compressed`.", choices=("raw", "compressed")
    )
    input_timeout: float = option(
        1.0,
        "Diagnostics report a fault when no image has come for this long, seconds.",
        (0.05, 600.0),
    )


@dataclass(frozen=True)
class RealSenseConfig(NodeConfig):
    serial: str = option("", "Serial number of the camera. Empty takes the first.")
    recording: str = option(
        "", "A recording of the RealSense SDK to play in a loop, in place of a camera."
    )
    width: int = option(640, "Width of both streams.", (1, 8192))
    height: int = option(480, "Height of both streams.", (1, 8192))
    fps: int = option(30, "Frames a second.", (1, 300))


@dataclass(frozen=True)
class PlayConfig:
    rate: float = option(
        0.0, "Frames a second; 0 keeps the recording's own timing.", (0.0, 10000.0)
    )
    loop: bool = option(False, "Start again at the end.")
    clock: bool = option(
        False, "Publish /clock and keep the recorded stamps; otherwise stamp with now."
    )
    depth: bool = option(True, "Publish the recording's depth too, aligned to colour.")
    namespace: str = option("", "Namespace of the topics.")
    warm_up: str = option("", "Repeat the first frame until an image comes back on this topic.")
    wait_for: str = option(
        "", "Topics, joined by commas, that must have a subscriber before the first frame."
    )


@dataclass(frozen=True)
class CaptureConfig:
    every: int = option(10, "Keep one frame in this many.", (1, 10**9))
    min_coverage: float = option(
        0.4, "Drop frames in which a smaller share of the pixels has depth.", (0.0, 1.0)
    )
    max_blur: float = option(
        0.5, "Drop frames with more blur than this, where 0 is sharp.", (0.0, 1.0)
    )
    min_change: float = option(
        0.15,
        "Drop frames that differ from a kept one by less than this share of the contrast.",
        (0.0, 10.0),
    )


def _require_order(group: object, prefix: str, lower: str, upper: str) -> None:
    low, high = getattr(group, lower), getattr(group, upper)
    if low >= high:
        raise ConfigError(f"{prefix}.{lower} is {low}: it must be below {prefix}.{upper}, {high}")
