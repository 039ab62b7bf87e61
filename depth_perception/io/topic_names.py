"""Names of topics and frames. Launch files import this, so it needs nothing else."""

import re
from collections.abc import Mapping

NODE_NAME = "depth_perception"
_TRANSPORT = re.compile(r"/(compressed|compressedDepth|zstd|theora|ffmpeg|foxglove|h26[45])$")
_NOT_DEPTH = re.compile(
    r"(?<![a-z])(conf(idence)?|disp(arity)?|sigma|uncertainty|variance|amplitude|intensity|"
    r"reflect(ance|ivity)|thermal|temperature|infra(red)?|ir|mask|labels?|segmentation)(?![a-z])"
)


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
    return "camera_info" if role == "image" else "depth_camera_info"


def camera_remappings(given: Mapping[str, str]) -> list[tuple[str, str]]:
    """From `image_topic` and the like. A CameraInfo topic left out is the one beside its image."""
    remappings = []
    for role in ("image", "depth"):
        if topic := given.get(f"{role}_topic"):
            info = info_role(role)
            beside = info if topic == role else info_topics(topic)[-1]
            remappings += [(role, topic), (info, given.get(f"{info}_topic") or beside)]
    if topic := given.get("odom_topic"):
        remappings.append(("odom", topic))
    return remappings


def view_frame(namespace: str, node: str = NODE_NAME) -> str:
    """The frame that the node hangs under the optical frame for RViz."""
    return f"{namespace}/{node}_view".strip("/")
