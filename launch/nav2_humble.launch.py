"""Humble's Nav2, with the collision monitor that its own launch files leave out."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import Node, SetRemap
from launch_ros.descriptions import ParameterFile
from nav2_common.launch import ReplaceString, RewrittenYaml

from depth_perception.errors import ConfigError
from depth_perception.ros.launching import full_namespace, is_true, read_sections, scoped
from launch import LaunchContext, LaunchDescription

_MONITOR = "collision_monitor"
_TAKEN_BY_NAV2 = ("cmd_vel", "cmd_vel_nav")


def generate_launch_description() -> LaunchDescription:
    optional = {
        "nav2_launch": (
            "bringup_launch.py",
            "A launch file of nav2_bringup, or the path of your own. It gets every argument.",
        ),
        "namespace": ("", "The robot's namespace."),
        "use_sim_time": ("false", "Follow /clock."),
        "autostart": ("true", "Activate Nav2 and the monitor at once."),
    }
    return scoped(
        [
            DeclareLaunchArgument("params_file", description="The file that nav2-config wrote."),
            *(
                DeclareLaunchArgument(name, default_value=value, description=text)
                for name, (value, text) in optional.items()
            ),
            OpaqueFunction(function=_actions),
        ]
    )


def _actions(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    path, namespace = given["params_file"], full_namespace(given)
    names = (f"/{_MONITOR}", f"/**/{_MONITOR}", f"/*/{_MONITOR}", f"{namespace}/{_MONITOR}")
    sections = read_sections(path)
    name = next((name for name in names if name in sections), None)
    if name is None:
        raise ConfigError(f"{path} has no {_MONITOR}: make it with depth-perception nav2-config")
    commands = sections[name].get("cmd_vel_in_topic", "cmd_vel_raw")
    if commands.rpartition("/")[2] in _TAKEN_BY_NAV2:
        raise ConfigError(f"{path}: set the monitor's cmd_vel_in_topic to cmd_vel_smoothed")
    # Without this, nav2_bringup looks for its parameters in the namespace but does not go there.
    given.setdefault(
        "use_namespace", str(bool(given["namespace"]) and "ros_namespace" not in given)
    )
    # The file is read as nav2_bringup reads it, where it does not name the namespace itself.
    parameters = RewrittenYaml(
        source_file=ReplaceString(path, {"<robot_namespace>": namespace.rstrip("/")}),
        root_key=namespace.strip("/") if name == names[0] else "",
        param_rewrites={"use_sim_time": given["use_sim_time"]},
        convert_types=True,
    )
    clock = {"use_sim_time": is_true(given["use_sim_time"])}
    nav2 = Path(given["nav2_launch"])
    if not nav2.is_file():
        nav2 = Path(get_package_share_directory("nav2_bringup"), "launch", nav2)
    return [
        Node(
            package="nav2_collision_monitor",
            executable=_MONITOR,
            namespace=namespace,
            parameters=[ParameterFile(parameters, allow_substs=True), clock],
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
            output="screen",
        ),
        Node(
            package="nav2_lifecycle_manager",
            executable="lifecycle_manager",
            name="lifecycle_manager_collision_monitor",
            namespace=namespace,
            parameters=[
                clock,
                {"autostart": is_true(given["autostart"]), "node_names": [_MONITOR]},
            ],
            output="screen",
        ),
        # Nav2 remaps its smoother's output to cmd_vel, and this rule comes first. Its recoveries
        # still go straight to cmd_vel, so they can turn and reverse a robot that was stopped.
        SetRemap("cmd_vel_smoothed", commands),
        # An argument without a default, such as map, must be passed on by name.
        IncludeLaunchDescription(
            AnyLaunchDescriptionSource(str(nav2)),
            launch_arguments=[pair for pair in given.items() if isinstance(pair[1], str)],
        ),
    ]
