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
        "", "Take the camera's pose from TF, in this level frame of the robot."
    )
    base_height: float = option(
        0.0, "Height of base_frame's origin over the floor, metres.", (-10.0, 10.0)
    )
    camera_height: float = option(
        0.0, "Lens over the floor, metres; 0 is unknown. It anchors scale.", (0.0, 100.0)
    )
    camera_pitch_deg: str = option("auto", "Degrees below level, with camera_height; auto fits it.")
    camera_roll_deg: float = option(
        0.0, "Clockwise as seen from behind, with camera_pitch_deg.", (-180.0, 180.0)
    )

    def __post_init__(self) -> None:
        if self.pitch_deg is not None and not self.camera_height:
            raise ConfigError("camera_pitch_deg needs camera_height")

    @property
    def pitch_deg(self) -> float | None:
        return number_or_auto("camera_pitch_deg", self.camera_pitch_deg, (-90, 90))


@dataclass(frozen=True)
class AnchorConfig:
    enabled: bool = option(True, "Correct a monocular backend's scale by the floor or by ranges.")
    smoothing: float = option(0.3, "Time constant of the scale, seconds.", (0.0, 60.0))
    timeout: float = option(
        5.0, "Seconds for which an anchor lets a guess clear space.", (0.0, 3600.0)
    )


@dataclass(frozen=True)
class ObstacleConfig:
    min_height: float = option(
        0.03, "Lowest obstacle, metres; noise and uncertainty raise it.", (0.005, 10.0)
    )
    max_height: float = option(1.8, "Highest obstacle, metres.", (0.01, 100.0))
    min_range: float = option(0.1, "Anything nearer is too close to place, metres.", (0.01, 10.0))
    max_range: float = option(4.0, "How far to mark and to clear, metres.", (0.1, 100.0))
    drop_depth: float = option(
        0.08, "Measured ground this far below the floor is a drop, metres.", (0.01, 100.0)
    )
    voxel_size: float = option(
        0.05, "One obstacle point is kept in each such cube, metres.", (0.005, 1.0)
    )
    beam_deg: float = option(
        0.5, "The scan's angular step, where the camera resolves it.", (0.1, 10.0)
    )

    def __post_init__(self) -> None:
        _require_order(self, "obstacles", "min_height", "max_height")
        _require_order(self, "obstacles", "min_range", "max_range")


@dataclass(frozen=True)
class CorridorConfig:
    width: float = option(0.6, "Width of the lane ahead of the camera, metres.", (0.05, 20.0))
    length: float = option(1.5, "How far ahead the lane must be known, metres.", (0.1, 50.0))
    max_unknown: float = option(
        0.25, "The robot stops when more of the lane's pixels are unknown.", (0.0, 0.99)
    )
    stop_distance: float = option(
        0.5,
        "The safety state is stop with an obstacle this near in the lane, metres. "
        "Nav2 goes by its own polygons.",
        (0.0, 50.0),
    )


@dataclass(frozen=True)
class RobotConfig:
    mask: str = option("", "A picture that is white where the camera sees the robot itself.")
    boxes: str = option(
        "",
        "The robot's body as `xmin ymin zmin xmax ymax zmax; ...` in base_frame, "
        "or from the floor under the camera.",
    )


@dataclass(frozen=True)
class ObjectConfig:
    source: str = option(
        "labels",
        "The network's own classes, a detector, or the detections topic.",
        choices=("labels", "detector", "topic"),
    )
    detector: str = option(
        "facebook/detr-resnet-50", "A transformers detector: its hub id or folder."
    )
    min_score: float = option(0.7, "The least score of a detector's box.", (0.0, 1.0))


@dataclass(frozen=True)
class StreamConfig:
    """When a camera's stream no longer shows the present."""

    stale_after: float = option(
        0.5, "Seconds of a frame's age, or without a result, that stop the robot.", (0.05, 600.0)
    )
    check_stamps: bool = option(
        True,
        "Take a frame's age from its stamp. Turn it off only for a camera whose stamps are zero "
        "or on a clock of its own; a delay before the node is then not noticed.",
    )
    frozen_after: float = option(
        2.0,
        "Seconds without a new image that stop the robot; 0 for a simulator without noise.",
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
        "What runs them; auto suits the device and the file.",
        choices=("auto", "openvino", "onnxruntime", "torch"),
    )
    threads: int = option(0, "Inference threads; 0 chooses from the number of cores.", (0, 256))


@dataclass(frozen=True)
class BackendConfig(RuntimeConfig):
    backend: str = option("", "A backend, or a chain joined by commas. Empty suits the input.")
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
        "Whether images are free of distortion already; auto believes a topic named like image_rect.",
        choices=("auto", "true", "false"),
    )
    optical_frame: str = option("", "Frame of the outputs. Empty keeps the image's frame_id.")
    depth_scale: float = option(
        0.0, "Metres per count of 16-bit depth; 0 takes the unit from the input.", (0.0, 1.0)
    )
    depth_to_color: str = option(
        "",
        "The depth camera's pose in the colour camera's optical frame, as `x y z qx qy qz qw`. "
        "Empty asks TF.",
    )
    max_stamp_gap: float = option(
        0.02,
        "Colour and depth pair when their stamps are this many seconds apart at most.",
        (0.0, 10.0),
    )


@dataclass(frozen=True)
class SourceConfig(CameraConfig):
    """Which part of a recording to read."""

    image_topic: str = option("", "A bag's colour topic. Empty finds it.")
    depth_topic: str = option("", "A bag's depth topic. Empty finds it.")
    camera_info_topic: str = option("", "A bag's CameraInfo topic for colour. Empty finds it.")
    split: str = option("", "Only the frames of this list, such as test; or all.")
    max_frames: int = option(0, "Stop after this many frames; 0 reads to the end.", (0, 10**12))


@dataclass(frozen=True)
class NodeConfig(PipelineConfig, CameraConfig, BackendConfig):
    autostart: bool = option(True, "Configure and activate without a lifecycle manager.")
    image_transport: str = option(
        "raw", "compressed subscribes to `<image>/compressed`.", choices=("raw", "compressed")
    )
    input_timeout: float = option(
        1.0, "Seconds without an image that count as a fault.", (0.05, 600.0)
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
    min_coverage: float = option(0.4, "The least share of pixels with depth.", (0.0, 1.0))
    max_blur: float = option(0.5, "The most blur, from 0 for sharp to 1.", (0.0, 1.0))
    min_change: float = option(
        0.15, "The least difference from frames kept, as a share of the contrast.", (0.0, 10.0)
    )


def _require_order(group: object, prefix: str, lower: str, upper: str) -> None:
    low, high = getattr(group, lower), getattr(group, upper)
    if low >= high:
        raise ConfigError(f"{prefix}.{lower} is {low}: it must be below {prefix}.{upper}, {high}")
