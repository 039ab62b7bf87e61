"""Options of `reconstruct` and `fusion_node`. Free of NumPy, so that `--help` is quick."""

from dataclasses import dataclass, field

from depth_perception.config import NodeConfig, RuntimeConfig
from depth_perception.utils.options import option, part_of
from depth_perception.weights.catalogue import networks_of_kind

METHODS = (*networks_of_kind("object"), "hull")


@dataclass(frozen=True)
class FusionConfig:
    voxel_size: float = option(
        0.0,
        "Edge of the map's voxels, metres. 0 means 0.01, or 0.04 for a map begun from colour alone.",
        (0.0, 1.0),
    )
    max_depth: float = option(4.0, "Depth further than this is left out, metres.", (0.1, 100.0))
    min_confidence: float = option(
        0.0,
        "Estimated depth with a lower confidence is left out. 0 means 0.9 for a sensor's filled holes, "
        "and 0.3 for depth from colour alone.",
        (0.0, 1.0),
    )
    min_views: int = option(
        2,
        "A surface is kept if this many frames saw it, once the map has 25 times as many frames.",
        (1, 1000),
    )
    max_memory: float = option(
        0.0, "Gigabytes that the map may take; 0 is half of the machine's.", (0.0, 10000.0)
    )


@dataclass(frozen=True)
class SceneConfig(FusionConfig):
    poses: str = option(
        "auto",
        "recording, odometry (from the images), or a file of poses; auto takes the recording's if "
        "it has any.",
    )
    world_frame: str = option("", "A bag's fixed frame. Empty takes odom, or else TF's root.")


@dataclass(frozen=True)
class LiveMapConfig(FusionConfig):
    world_frame: str = option(
        "", "Take the camera's pose from TF in this frame, such as odom. Empty tracks the images."
    )
    file: str = option(
        "map.ply", "Where ~/save and the node's exit write; a name that is taken gets a number."
    )
    period: float = option(2.0, "Seconds between two messages on ~/map.", (0.1, 3600.0))

    def layout(self) -> tuple[FusionConfig, str]:
        return part_of(self, FusionConfig), self.world_frame


@dataclass(frozen=True)
class FusionNodeConfig(NodeConfig):
    map: LiveMapConfig = field(default_factory=LiveMapConfig)


@dataclass(frozen=True)
class MethodConfig(RuntimeConfig):
    method: str = option(METHODS[0], "How to find the shape.", choices=METHODS)
    weights: str = option("", "A model file from `train`. Empty uses the shipped model.")


@dataclass(frozen=True)
class RigConfig:
    """What is known of how the three photographs were taken. The silhouettes give the rest."""

    calibration: str = option("", "The camera's calibration file. Empty reads the EXIF tags.")
    hfov_deg: float = option(
        0.0, "Horizontal field of view, in place of a calibration.", (0.0, 179.0)
    )
    elevation_deg: str = option("auto", "Degrees by which the camera looks down; auto fits it.")
    turn: str = option(
        "auto",
        "How the object turned between views, from above. Seen level, both fit and auto takes "
        "clockwise; the wrong one mirrors the result.",
        choices=("auto", "clockwise", "anticlockwise"),
    )


@dataclass(frozen=True)
class BuilderConfig:
    triplets: int = option(
        12, "For each mesh: the first as it is, the others stretched and tilted.", (1, 1000)
    )
    up: str = option("y", "The meshes' upward axis.", choices=("y", "z"))
    seed: int = option(0, "Seeds the rigs and the looks.", (0, 2**31))
