"""The Nav2 parameters of a robot that has a lidar and no camera yet."""

import copy

RADIUS = 0.22
_COSTMAP = {
    "global_frame": "odom",
    "robot_base_frame": "base_link",
    "robot_radius": RADIUS,
    "resolution": 0.05,
    "publish_frequency": 10.0,
    "always_send_full_costmap": True,
    "plugins": ["lidar_layer", "inflation_layer"],
    "lidar_layer": {
        "plugin": "nav2_costmap_2d::ObstacleLayer",
        "observation_sources": "scan",
        "scan": {"topic": "/scan", "data_type": "LaserScan", "max_obstacle_height": 2.0},
    },
    "inflation_layer": {"plugin": "nav2_costmap_2d::InflationLayer", "inflation_radius": 0.4},
}
_BEHIND = [[0.0, 0.3], [0.0, -0.3], [-0.5, -0.3], [-0.5, 0.3]]


def robot_parameters(distro):
    """Its monitor stops for what the lidar sees behind it, or inside its own outline."""
    outline = {"type": "circle", "radius": RADIUS, "action_type": "stop"}
    behind = [value for corner in _BEHIND for value in corner]
    monitor = {
        "base_frame_id": "base_link",
        "cmd_vel_in_topic": "cmd_vel_smoothed",
        "stop_pub_timeout": 1000.0,
        "polygons": ["Outline", "Behind"],
        "Outline": outline,
        "Behind": {
            "type": "polygon",
            "action_type": "stop",
            "points": behind if distro == "humble" else str(_BEHIND),
        },
        "observation_sources": ["lidar"],
        "lidar": {"type": "scan", "topic": "scan"},
    }
    local = copy.deepcopy(_COSTMAP) | {"rolling_window": True, "width": 10, "height": 10}
    world = copy.deepcopy(_COSTMAP) | {
        "origin_x": -5.0,
        "origin_y": -5.0,
        "width": 10,
        "height": 10,
    }
    return {
        "local_costmap": {"local_costmap": {"ros__parameters": local}},
        "global_costmap": {"global_costmap": {"ros__parameters": world}},
        "collision_monitor": {"ros__parameters": monitor},
    }
