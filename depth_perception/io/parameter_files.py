"""The layout of a ROS 2 parameter file. Launch files import this, so it needs nothing else."""

from collections.abc import Iterator, Mapping
from typing import Any

PARAMETERS_KEY = "ros__parameters"


def node_sections(document: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each node's full name, such as /robot1/local_costmap/local_costmap, and its parameters."""
    if not isinstance(document, Mapping):
        return
    for key, value in document.items():
        if key == PARAMETERS_KEY:
            yield name, value
        else:
            yield from node_sections(value, f"{name}/{str(key).strip('/')}")
