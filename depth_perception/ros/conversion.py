"""Plain messages to rclpy's classes."""

import array
import functools
import importlib.util
from typing import Any

import numpy as np

from depth_perception.io.messages.standard import Message


@functools.cache
def message_class(msgtype: str) -> Any:
    package, _, name = msgtype.rpartition("/")
    return getattr(importlib.import_module(package.replace("/", ".")), name)


def is_installed(msgtype: str) -> bool:
    return importlib.util.find_spec(msgtype.partition("/")[0]) is not None


def to_ros(value: Any) -> Any:
    """For publishing. The message shares the arrays that it was given."""
    if isinstance(value, list):
        return [to_ros(item) for item in value]
    if not isinstance(value, Message):
        return value
    message = message_class(value.msgtype)()
    for name, field in value.fields.items():
        if isinstance(field, np.ndarray) and isinstance(own := getattr(message, name), array.array):
            # Into the slot: the setter would copy an image, and publishing takes any buffer.
            setattr(message, f"_{name}", np.ascontiguousarray(field, own.typecode).data)
        else:
            setattr(message, name, to_ros(field))
    return message
