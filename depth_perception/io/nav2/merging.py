"""Add the camera to a robot's own Nav2 parameters, keeping all that is there."""

import io
import re
from dataclasses import dataclass

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from depth_perception.errors import ConfigError
from depth_perception.io.nav2 import blocks
from depth_perception.io.nav2.section import Section
from depth_perception.io.parameter_files import PARAMETERS_KEY, node_sections
from depth_perception.io.topic_names import NODE_NAME

_MONITOR = "collision_monitor"
_COSTMAPS = ("local_costmap", "global_costmap")
# nav2_bringup replaces this with the robot's namespace.
_PLACEHOLDER = "<robot_namespace>"
# What Nav2 takes where a file does not say.
_DEFAULT_LAYERS = {
    "static_layer": "nav2_costmap_2d::StaticLayer",
    "obstacle_layer": "nav2_costmap_2d::ObstacleLayer",
    "inflation_layer": "nav2_costmap_2d::InflationLayer",
}
_DEFAULT_RADIUS_M, _DEFAULT_SOURCE_TIMEOUT_S = 0.1, 2.0


@dataclass(frozen=True)
class Nav2Setup:
    """What the parameter file cannot tell.

    Attributes:
        distro: One of `blocks.DISTROS`.
        namespace: That of the depth node. None takes the one that the file uses for the robot.
        camera_height: Metres above the floor.
        has_lidar: If not, the monitor's scan sources are switched off, since it would wait for them.
    """

    distro: str
    namespace: str | None = None
    camera_height: float = 0.0
    has_lidar: bool = True


def merge_parameters(content: str, setup: Nav2Setup) -> tuple[str, list[str]]:
    """The merged file, and a line for each thing that was done. Merging it again changes nothing."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document = yaml.load(content)
    except (YAMLError, ValueError) as error:
        problem = str(error).partition("To suppress")[0].strip()
        raise ConfigError(f"it is not valid YAML: {problem}") from error
    robots = _robots(document)
    if not any("local_costmap" in nodes for nodes in robots.values()):
        raise ConfigError(
            "it has no parameters for local_costmap: give the file that Nav2 takes as params_file"
        )
    report: list[str] = []
    for namespace, nodes in robots.items():
        node = _depth_node(namespace, setup, _PLACEHOLDER in content)
        for name in _COSTMAPS:
            if name in nodes:
                report.append(_add_layer(nodes[name], node, setup, name == "local_costmap"))
                report += _mend_range_layer(nodes[name])
        if "local_costmap" in nodes:
            if _MONITOR not in nodes:
                nodes[_MONITOR] = _new_monitor(document, namespace, nodes)
                report.append(f"{nodes[_MONITOR].node}: added, since the file had none")
            report += _add_guard(nodes[_MONITOR], nodes["local_costmap"], node, setup)
    text = io.StringIO()
    yaml.dump(document, text)
    return text.getvalue(), report


def _robots(document: object) -> dict[str, dict[str, Section]]:
    """The sections that matter, by namespace and then by node."""
    robots: dict[str, dict[str, Section]] = {}
    for full_name, values in node_sections(document):
        namespace, _, name = full_name.rpartition("/")
        if name in (*_COSTMAPS, _MONITOR, "controller_server"):
            # A costmap lives in a namespace of its own name.
            namespace = namespace.removesuffix(f"/{name}")
            robots.setdefault(namespace, {})[name] = Section(full_name, values)
    # Sections under a wildcard also serve a robot whose other sections are not.
    for wildcard in ("/**", "/*"):
        for namespace in robots.keys() - {wildcard}:
            if _MONITOR in robots.get(wildcard, ()):
                robots[namespace].setdefault(_MONITOR, robots[wildcard][_MONITOR])
    return robots


def _depth_node(robot: str, setup: Nav2Setup, has_placeholder: bool) -> str:
    """Absolute, because a costmap would look for a relative topic under its own name."""
    if setup.namespace is not None:
        return f"/{setup.namespace.strip('/')}/{NODE_NAME}".replace("//", "/")
    if has_placeholder:
        return f"{_PLACEHOLDER}/{NODE_NAME}"
    if "*" in robot:
        raise ConfigError(
            f"its sections under {robot} suit any namespace, so give the depth node's: "
            "--namespace robot1, or --namespace / for none"
        )
    return f"{robot}/{NODE_NAME}"


def _add_layer(costmap: Section, node: str, setup: Nav2Setup, is_local: bool) -> str:
    if costmap.get("plugins") is None:
        costmap.set("plugins", list(_DEFAULT_LAYERS))
    layers = costmap.names("plugins")
    if present := _listening_to("obstacles", costmap, layers):
        return f"{costmap.node}: kept {present}, which already has the camera"
    if layers == list(_DEFAULT_LAYERS):  # Nav2 knows their types only while the list is this one.
        for name, plugin in _DEFAULT_LAYERS.items():
            if costmap.get(f"{name}.plugin") is None:
                costmap.set(f"{name}.plugin", plugin)
    inflating = [
        index
        for index, name in enumerate(layers)
        if "Inflation" in str(costmap.get(f"{name}.plugin"))
    ]
    layer = blocks.costmap_layer(node, setup.camera_height, is_local)
    costmap.add("plugins", blocks.LAYER, layer, at=min(inflating, default=None))
    return f"{costmap.node}: added {blocks.LAYER}, on {node}/obstacles and {node}/clearing"


def _mend_range_layer(costmap: Section) -> list[str]:
    """`~/nearest` is `max_range` when the way is clear, and there the layer would mark an obstacle."""
    layer = _listening_to("nearest", costmap, costmap.names("plugins"))
    if layer is None or costmap.get(f"{layer}.clear_on_max_reading"):
        return []
    if len(costmap.names(f"{layer}.topics")) > 1:
        raise ConfigError(
            f"{costmap.node}: {layer} would mark a clear way as an obstacle: take {NODE_NAME}/nearest "
            "out of its topics, or set its clear_on_max_reading if that suits the other sensors"
        )
    costmap.set(f"{layer}.clear_on_max_reading", True)
    return [f"{costmap.node}: set clear_on_max_reading in {layer}, which would mark a clear way"]


def _new_monitor(document: CommentedMap, namespace: str, nodes: dict[str, Section]) -> Section:
    costmap = nodes["local_costmap"]
    frames = costmap.get("robot_base_frame", "base_link"), costmap.get("global_frame", "odom")
    values = CommentedMap(blocks.monitor(*map(str, frames)))
    for shared in ("use_sim_time", "enable_stamped_cmd_vel"):
        if (value := nodes.get("controller_server", costmap).get(shared)) is not None:
            values[shared] = value
    name = f"{namespace}/{_MONITOR}"
    document[name if namespace else _MONITOR] = CommentedMap({PARAMETERS_KEY: values})
    return Section(name, values)


def _add_guard(monitor: Section, costmap: Section, node: str, setup: Nav2Setup) -> list[str]:
    _check_distro(monitor, setup.distro)
    source = _listening_to("guard", monitor, monitor.names("observation_sources"))
    done = []
    if source is None:
        source = blocks.SOURCE
        monitor.add("observation_sources", source, blocks.guard_source(node, setup.distro))
        done.append(f"added the source {source}, on {node}/guard")
    others = [name for name in monitor.names("observation_sources") if name != source]
    if blocks.POLYGON not in monitor.names("polygons"):
        if setup.distro != "humble":
            done += _hide_from_polygons(monitor, source, others)
        polygon = blocks.stop_polygon(*_reach(costmap), source, setup.distro)
        monitor.add("polygons", blocks.POLYGON, polygon)
        done.append(f"added the polygon {blocks.POLYGON}")
    timeout = monitor.number("source_timeout", _DEFAULT_SOURCE_TIMEOUT_S)
    if setup.distro == "humble" and timeout < blocks.SOURCE_TIMEOUT_S:
        monitor.set("source_timeout", blocks.SOURCE_TIMEOUT_S)
        done.append(f"raised source_timeout from {timeout:g} s, or it would ignore a late stop")
    for name in () if setup.has_lidar else others:
        if monitor.get(f"{name}.type", "scan") == "scan" and monitor.get(f"{name}.enabled", True):
            monitor.set(f"{name}.enabled", False)
            done.append(f"switched off the lidar source {name}")
    return [f"{monitor.node}: {line}" for line in done or [f"kept {source} and {blocks.POLYGON}"]]


def _hide_from_polygons(monitor: Section, source: str, others: list[str]) -> list[str]:
    """Stop points lie inside the footprint, where any other polygon would forbid turning too."""
    done = []
    for polygon in monitor.names("polygons"):
        if monitor.get(f"{polygon}.sources_names") is not None:
            continue
        if others:
            monitor.set(f"{polygon}.sources_names", others)
            done.append(f"{polygon} goes on watching only {', '.join(others)}")
        else:
            monitor.set(f"{polygon}.enabled", False)
            done.append(f"switched off {polygon}, which had no source but {source}")
    return done


def _check_distro(monitor: Section, distro: str) -> None:
    """Humble takes a polygon's points as a list and Jazzy as text. Each fails on the other's."""
    for polygon in monitor.names("polygons"):
        points = monitor.get(f"{polygon}.points")
        is_jazzy = isinstance(points, str) or monitor.get(f"{polygon}.type") == "velocity_polygon"
        written_for = "jazzy" if is_jazzy else "humble" if isinstance(points, list) else distro
        if written_for != distro:
            raise ConfigError(
                f"{monitor.node}: the polygon {polygon} is written for {written_for}, not {distro}"
            )


def _listening_to(topic: str, section: Section, groups: list[str]) -> str | None:
    """The layer or source among `groups` that already takes this topic of the depth node."""
    pattern = f"(^|/){NODE_NAME}/{topic}$"
    for name, value in section.items():
        group = name.partition(".")[0]
        values = value if isinstance(value, list) else [value]
        if group in groups and any(re.search(pattern, str(each)) for each in values):
            return group
    return None


def _reach(costmap: Section) -> tuple[float, float]:
    """Metres from the base frame to the robot's front, and to its wider side."""
    footprint = costmap.get("footprint", "")
    if footprint in ("", "[]"):
        radius = costmap.number("robot_radius", _DEFAULT_RADIUS_M)
        corners = np.array([[radius, radius]])
    else:
        try:
            corners = np.array(YAML(typ="safe").load(str(footprint)), float)
        except (YAMLError, ValueError, TypeError):
            corners = np.empty(0)
    if corners.shape[1:] != (2,) or not np.isfinite(corners).all() or corners.max() <= 0:
        raise ConfigError(
            f"{costmap.node}: it needs a robot_radius above zero, "
            'or a footprint like "[[0.2, 0.1], [0.2, -0.1], [-0.2, 0.0]]"'
        )
    return max(float(corners[:, 0].max()), 0.0), float(np.abs(corners[:, 1]).max())
