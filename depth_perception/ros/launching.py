"""What the launch files share: arguments that become parameters, and the node with its RViz."""

import contextlib
import difflib
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import (
    get_package_prefix,
    get_package_share_directory,
    get_packages_with_prefixes,
)
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node

from depth_perception.config import NodeConfig
from depth_perception.errors import ConfigError
from depth_perception.io.parameter_files import node_sections
from depth_perception.io.parameter_text import read_parameter_text
from depth_perception.io.topic_names import NODE_NAME, camera_remappings, info_role, view_frame
from depth_perception.ros.dds import large_message_settings
from depth_perception.utils.options import describe
from depth_perception.utils.yaml_text import yaml_problem
from launch import LaunchDescription

PACKAGE = "depth_perception"
_LOG = get_logger(PACKAGE)
_OWN_ARGUMENTS = (
    *("image_topic", "camera_info_topic", "depth_topic", "depth_camera_info_topic"),
    *("right_topic", "right_camera_info_topic", "disparity_topic"),
    *("params_file", "namespace", "use_sim_time", "depth_params_file", "depth_autostart"),
    *("odom_topic", "anchor_scan_topic", "anchor_points_topic"),
)
_ANCHORS = ("scan", "points")
# Launch arguments are global. These show that `params_file` and `autostart` were meant for Nav2.
_NAV2_ARGUMENTS = {"use_composition", "use_respawn"}
_NAV2_NODES = {"controller_server", "planner_server", "local_costmap", "collision_monitor"}


def share(*parts: str) -> str:
    return str(Path(get_package_share_directory(PACKAGE), *parts))


def executable(name: str) -> str:
    """colcon puts scripts in lib/, pip in bin/. Each names the Python that has our libraries."""
    prefix = Path(get_package_prefix(PACKAGE))
    return (
        shutil.which(name, path=f"{prefix / 'lib' / PACKAGE}{os.pathsep}{prefix / 'bin'}") or name
    )


def node_arguments(kind: str, topics: Mapping[str, str], config: Any = NodeConfig) -> list[Any]:
    """`topics` gives the default of each image topic. Every parameter is an argument too."""
    arguments = []
    for role, default in topics.items():
        arguments.append((f"{role}_topic", default, f"The camera's {role} topic."))
        arguments.append(
            (f"{info_role(role)}_topic", "", f"Empty takes the one beside {role}_topic.")
        )
    if kind == "mono":
        arguments.append(("odom_topic", "odom", "The robot's odometry, which corrects the depth."))
    if "depth" in topics:
        arguments.append(
            ("disparity_topic", "", "A DisparityImage topic, in place of depth_topic.")
        )
    arguments += [
        (
            "params_file",
            share("config", f"{kind}.yaml"),
            "Parameters; launch arguments override them.",
        ),
        ("depth_params_file", "", "params_file, under a name that Nav2 does not share."),
        ("depth_autostart", "", "autostart, under a name that Nav2 does not share."),
        *(
            (f"anchor_{name}_topic", f"anchor/{name}", "Another sensor's ranges, for the scale.")
            for name in _ANCHORS
        ),
        ("namespace", "", "Namespace of the node and its topics."),
        ("use_sim_time", "false", "Follow /clock."),
        ("rviz", "false", "Open RViz on the outputs."),
        *((spec.name, "", spec.description) for spec in describe(config)),
    ]
    return [
        DeclareLaunchArgument(name, default_value=value, description=text)
        for name, value, text in arguments
    ]


def node_actions(context: Any, kind: str, config: Any = NodeConfig) -> list[Any]:
    """The node, and RViz if it was asked for."""
    given = _own_arguments(context.launch_configurations, kind)
    _warn_of_slips(context.argv, [*_OWN_ARGUMENTS, *(spec.name for spec in describe(config))])
    clock = {"use_sim_time": is_true(given["use_sim_time"])}
    namespace = full_namespace(given)
    common = {"namespace": namespace, "additional_env": large_message_settings(os.environ)}
    anchors = [(f"anchor/{name}", given[f"anchor_{name}_topic"]) for name in _ANCHORS]
    node = Node(
        executable=executable(f"{kind}_node"),
        name=NODE_NAME,
        parameters=[given["params_file"], {**_parameters(given, config), **clock}],
        remappings=[*camera_remappings(given), *(pair for pair in anchors if pair[1])],
        output="screen",
        **common,
    )
    if not is_true(given["rviz"]):
        return [node]
    if "rviz2" not in get_packages_with_prefixes():
        _LOG.warning("rviz2 is not installed, so the node runs without it")
        return [node]
    view = share("rviz", "mono.rviz" if kind == "mono" else "rgbd.rviz")
    arguments = ["-d", view, "-f", view_frame(namespace)]
    return [
        node,
        Node(
            package="rviz2", executable="rviz2", arguments=arguments, parameters=[clock], **common
        ),
    ]


def node_launch(kind: str, topics: Mapping[str, str], config: Any = NodeConfig) -> Any:
    start = OpaqueFunction(function=node_actions, args=[kind, config])
    return scoped([*node_arguments(kind, topics, config), start])


def scoped(actions: list[Any]) -> Any:
    """A launch description whose arguments' defaults do not reach a file included after it."""
    return LaunchDescription([GroupAction(actions, scoped=True)])


def full_namespace(given: Mapping[str, str]) -> str:
    """Absolute. A file that pushes its `namespace` and passes it on means it only once."""
    own, pushed = given["namespace"], given.get("ros_namespace", "")
    if own.startswith("/"):
        return own
    names = [pushed] if f"/{pushed}".endswith(f"/{own}") else [pushed, own]
    return "/" + "/".join(name.strip("/") for name in names if name.strip("/"))


def read_sections(path: str) -> dict[str, Any]:
    """A parameter file's values, by the full name of their node."""
    try:
        return dict(node_sections(yaml.load(read_parameter_text(path), yaml.BaseLoader)))
    except yaml.YAMLError as error:
        raise ConfigError(f"params_file {path}: {yaml_problem(error)}") from error


def _own_arguments(arguments: Mapping[str, str], kind: str) -> dict[str, str]:
    """The arguments, without a `params_file` or an `autostart` that is another package's."""
    given = dict(arguments)
    path = given["depth_params_file"] or given["params_file"]
    nodes = _node_names(path)
    own_names = {NODE_NAME} if nodes & _NAV2_NODES else {NODE_NAME, "*", "**"}
    if nodes and not nodes & own_names:
        _LOG.info(f"{path} has no section for {NODE_NAME}, which takes its default parameters")
        path = share("config", f"{kind}.yaml")
    is_beside_nav2 = given.keys() >= _NAV2_ARGUMENTS or _is_nav2_file(given["params_file"])
    autostart = given["depth_autostart"] or ("" if is_beside_nav2 else given["autostart"])
    return given | {"params_file": path, "autostart": autostart}


def _is_nav2_file(path: str) -> bool:
    return Path(path).is_file() and bool(_node_names(path) & _NAV2_NODES)


def _node_names(path: str) -> set[str]:
    return {name.rpartition("/")[2] for name in read_sections(path)}


def _parameters(given: Mapping[str, str], config: Any) -> dict[str, object]:
    """An argument left empty must not override the file. Dotted names may be a backend's options."""
    parameters: dict[str, object] = {
        name: text for name, text in given.items() if "." in name and text
    }
    for spec in describe(config):
        if text := given[spec.name]:
            parameters[spec.name] = text
            with contextlib.suppress(ConfigError):  # The node reports it, and stays up.
                parameters[spec.name] = spec.check(text)
    return parameters


def _warn_of_slips(typed: Sequence[str], known: Sequence[str]) -> None:
    """Names unlike ours may be meant for a launch file that includes this one."""
    for name in {argument.partition(":=")[0] for argument in typed} - set(known):
        for close in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            _LOG.warning(f"{PACKAGE} has no argument {name}: did you mean {close}?")


def is_true(text: str) -> bool:
    return text.lower() in ("true", "1")
