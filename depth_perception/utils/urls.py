"""The URLs by which ROS's camera drivers name a calibration file."""

import os
import re
from urllib.parse import unquote


def local_path(name: str) -> str:
    """The path of a `file://` or `package://` URL. Any other name is a path already."""
    # pathlib leaves one of a URL's slashes.
    if url := re.fullmatch(r"file:(?://localhost(?=/)|//)?(.*)", name, re.IGNORECASE):
        path = url[1].replace("${ROS_HOME}", os.environ.get("ROS_HOME") or "~/.ros")
        path = os.path.expanduser(re.sub("^/~", "~", path))
        # File managers escape spaces, and camera_info_manager does not.
        return path if os.path.exists(path) else unquote(path)
    if url := re.fullmatch(r"package:/+([^/]+)/(.*)", name, re.IGNORECASE):
        for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
            if os.path.isdir(share := os.path.join(prefix, "share", url[1])):
                return os.path.join(share, url[2])
    return os.path.expanduser(name)
