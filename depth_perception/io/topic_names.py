"""Names of topics and frames. Launch files import this, so it needs nothing else."""

import re
from collections.abc import Mapping

NODE_NAME = "depth_perception"
_TRANSPORT = re.compile(r"/(compressed|compressedDepth|zstd|theora|ffmpeg|foxglove|h26[45])$")
_NOT_DEPTH = re.compile(
    r"(?<![a-z])(conf(idence)?|disp(arity)?|sigma|uncertainty|variance|amplitude|intensity|"
    r"reflect(ance|ivity)|thermal|temperature|infra(red)?|ir|mask|labels?|segmentation)(?![a-z])"
)
_NODE_TOPICS = {"right": "right/image", "right_camera_info": "right/camera_info"}
_SIDES = {
    r"(?<![a-z])left(?![a-z])": "right",
    r"Left(?![a-z])": "Right",
    r"(?i)(infra|infrared_|fisheye_?)1(?!\d)": r"\g<1>2",
    r"(?<![a-z])(cam|camera_?)0(?!\d)": r"\g<1>1",
}


def base_topic(topic: str) -> str:
    """The topic without its transport."""
    return _TRANSPORT.sub("", topic)


def other_quantity(topic: str) -> str:
    """The word, such as `confidence`, by which a topic's name says that its image is not depth."""
    match = _NOT_DEPTH.search(topic.lower().rpartition("depth")[2])
    return match[0] if match else ""


def is_named_rectified(topic: str) -> bool:
    """A RealSense D405's colour is called `image_rect_raw`, and still has its lens's distortion."""
    is_d405 = base_topic(topic).endswith("color/image_rect_raw") and "depth" not in topic
    return bool(re.search(r"(^|[/_])rect(ified)?($|[/_])", topic)) and not is_d405


def info_topics(image_topic: str) -> list[str]:
    """Where an image's CameraInfo may be; the last is where the convention puts it."""
    base = base_topic(image_topic)
    parent, slash, _ = base.rpartition("/")
    realsense_sdk = base.removesuffix("/image/data") + "/info/camera_info"
    return [realsense_sdk, f"{base}_camera_info", f"{parent}{slash}camera_info"]


def info_role(role: str) -> str:
    return "camera_info" if role == "image" else f"{role}_camera_info"


def node_topic(role: str) -> str:
    """The name under which a node subscribes to it."""
    return _NODE_TOPICS.get(role, role)


def right_topics(left_topic: str) -> list[str]:
    """Where the right images are by the usual names, if this topic has the left ones."""
    named = (re.sub(left, right, left_topic) for left, right in _SIDES.items())
    return [name for name in named if name != left_topic]


def camera_remappings(given: Mapping[str, str]) -> list[tuple[str, str]]:
    """From `image_topic` and the like. A CameraInfo topic left out is the one beside its image."""
    remappings = []
    for role in ("image", "depth", "right"):
        if topic := given.get(f"{role}_topic"):
            own, info = node_topic(role), info_role(role)
            beside = node_topic(info) if topic == own else info_topics(topic)[-1]
            remappings += [(own, topic), (node_topic(info), given.get(f"{info}_topic") or beside)]
    for name in ("disparity", "odom"):
        if topic := given.get(f"{name}_topic"):
            remappings.append((name, topic))
    return remappings


def view_frame(namespace: str, node: str = NODE_NAME) -> str:
    """The frame that the node hangs under the optical frame for RViz."""
    return f"{namespace}/{node}_view".strip("/")
