"""The parameters that are added for Nav2. docs/nav2_setup.md gives the reasons."""

import math
from typing import Any

DISTROS = ("humble", "jazzy")
LAYER, SOURCE, POLYGON = "depth_perception_layer", "depth_perception_guard", "DepthPerceptionStop"
# A result may be half a second old, and the guard waits as long again for the next.
SOURCE_TIMEOUT_S = 1.0

_VOXELS = 16  # The most that a voxel layer holds.
_STOP_AHEAD_M, _STOP_ASIDE_M = 0.3, 0.03
_UNLIMITED = 100.0


def costmap_layer(node: str, camera_height: float, is_local: bool) -> dict[str, Any]:
    """A voxel layer on the topics of `node`, tall enough for a camera this many metres up."""
    z_resolution = max(0.1, math.ceil((camera_height + 0.1) / _VOXELS * 100) / 100)
    # The points are known to be obstacles, and z = 0 may be an axle's height and not the floor.
    heights = {"min_obstacle_height": -1.0, "max_obstacle_height": round(_VOXELS * z_resolution, 2)}
    return {
        "plugin": "nav2_costmap_2d::VoxelLayer",
        "enabled": True,
        "combination_method": 1,
        "origin_z": 0.0,
        "z_resolution": z_resolution,
        "z_voxels": _VOXELS,
        **heights,
        "mark_threshold": 0,
        "unknown_threshold": _VOXELS - 1,
        "observation_sources": "camera_marks camera_clears",
        "camera_marks": {
            "topic": f"{node}/obstacles",
            "data_type": "PointCloud2",
            "marking": True,
            "clearing": False,
            **heights,
            # Less than the clearing range, so that every mark can be cleared again.
            "obstacle_max_range": 3.0,
            # A period in seconds, after which the controller waits for the costmap.
            **({"expected_update_rate": 0.5} if is_local else {}),
        },
        "camera_clears": {
            "topic": f"{node}/clearing",
            "data_type": "PointCloud2",
            "marking": False,
            "clearing": True,
            # Heights are filtered before rays are traced, and these rays end on floors and ceilings.
            "min_obstacle_height": -1.0,
            "max_obstacle_height": 10.0,
            "raytrace_max_range": 4.0,
        },
    }


def monitor(base_frame: str, odom_frame: str) -> dict[str, Any]:
    """A collision monitor with no source or polygon yet."""
    return {
        "base_frame_id": base_frame,
        "odom_frame_id": odom_frame,
        "cmd_vel_in_topic": "cmd_vel_smoothed",
        "cmd_vel_out_topic": "cmd_vel",
        "transform_tolerance": 0.2,
        "source_timeout": SOURCE_TIMEOUT_S,
    }


def guard_source(node: str, distro: str) -> dict[str, Any]:
    """Every point of the guard is meant, so none is dropped for its height."""
    return {
        "type": "pointcloud",
        "topic": f"{node}/guard",
        "min_height": -_UNLIMITED,
        "max_height": _UNLIMITED,
        **({} if distro == "humble" else {"source_timeout": SOURCE_TIMEOUT_S}),
        "enabled": True,
    }


def stop_polygon(front: float, half_width: float, source: str, distro: str) -> dict[str, Any]:
    """The box ahead of a robot that reaches `front` and `half_width` metres from its base frame."""
    ahead, aside = round(front + _STOP_AHEAD_M, 3), round(half_width + _STOP_ASIDE_M, 3)
    corners = [[ahead, aside], [ahead, -aside], [0.0, -aside], [0.0, aside]]
    if distro == "humble":
        points = [value for corner in corners for value in corner]
        return {
            "type": "polygon",
            "action_type": "stop",
            "points": points,
            "max_points": 3,
            "enabled": True,
        }
    turns = {"theta_min": -_UNLIMITED, "theta_max": _UNLIMITED}
    return {
        "type": "velocity_polygon",
        "action_type": "stop",
        "min_points": 1,
        "sources_names": [source],
        "enabled": True,
        # The first that fits the command applies, so a speed of zero takes the one with no area.
        "velocity_polygons": ["turning_or_reversing", "forward"],
        "turning_or_reversing": {
            "points": str([[0.0, 0.0]] * 4),
            "linear_min": -_UNLIMITED,
            "linear_max": 0.0,
            **turns,
        },
        "forward": {"points": str(corners), "linear_min": 0.0, "linear_max": _UNLIMITED, **turns},
    }
