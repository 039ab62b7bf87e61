"""Image and CompressedImage messages to arrays, whether rclpy or rosbags made them."""

import re
import struct
from typing import Any, NamedTuple

import cv2
import numpy as np

from depth_perception.errors import InputError
from depth_perception.geometry.units import counts_to_metres, floats_to_metres
from depth_perception.io.messages.disparity import disparity_to_depth, is_disparity
from depth_perception.io.messages.rvl import decode_rvl
from depth_perception.io.messages.zstd_transport import is_zstd, unpack_zstd, zstd_encoding
from depth_perception.io.topic_names import other_quantity
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask
from depth_perception.utils.images import check_size, decode_picture, picture_header


class _Layout(NamedTuple):
    dtype: str
    channels: int
    to_rgb: int | None


_CHANNEL_ORDERS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # OpenCV names a Bayer pattern by its second row.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_COLOUR = {
    **{
        f"{order}{bits}": _Layout(f"u{bits // 8}", *rest)
        for order, rest in _CHANNEL_ORDERS.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(("yuv422", "uyvy"), _Layout("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": _Layout("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": _Layout("u1", 1, cv2.COLOR_YUV2RGB_NV21),
}
# What cv_bridge's "passthrough" calls OpenCV's own images.
_COLOUR |= {"8uc1": _COLOUR["mono8"], "8uc3": _COLOUR["bgr8"], "8uc4": _COLOUR["bgra8"]}
_DEPTH = {
    **dict.fromkeys(("16uc1", "mono16"), _Layout("u2", 1, None)),
    "32fc1": _Layout("f4", 1, None),
    "64fc1": _Layout("f8", 1, None),
}
_PNG_SIGNATURE = b"\x89PNG"
_DEPTH_HEADER = struct.Struct("<iff")
_VIDEO_CODECS = {
    "H.264": "h\\.?264|x264|avc",
    "H.265": "h\\.?265|x265|hevc",
    "Theora": "theora",
    "VP8 or VP9": "vp[89]|vpx",
    "AV1": "av1",
    "FFmpeg": "ffmpeg",
    "Foxglove": "compressedvideo",
}


def encoding_of(message: Any) -> str:
    """The pixel encoding in lower case; of a compressed image, the one it had before."""
    text = zstd_encoding(message) if is_zstd(message) else _stated(message)
    return text.partition(";")[0].strip().lower()


def is_measurement(message: Any, topic: str) -> bool:
    """Whether the image holds numbers such as depth or confidence, and not a picture."""
    encoding = encoding_of(message)
    if encoding == "mono16":
        return "depth" in topic.lower() and not other_quantity(topic)
    return encoding in _DEPTH


def is_depth(message: Any, topic: str) -> bool:
    """Floats may be any quantity, so they count only if the topic's name says depth."""
    is_named = "fc" not in encoding_of(message) or "depth" in topic.lower()
    return is_measurement(message, topic) and is_named and not other_quantity(topic)


def video_problem(description: str) -> str | None:
    """The refusal for a format or message type that names a video codec; None for any other."""
    for codec, pattern in _VIDEO_CODECS.items():
        if re.search(pattern, description, re.IGNORECASE):
            return (
                f"it is {codec} video, which is not supported: use a raw, compressed or zstd "
                "topic, or decode it with image_transport's republish"
            )
    return None


def message_size(message: Any, topic: str) -> tuple[int, int]:
    """A colour image's width and height."""
    message = _without_transport(message, topic)
    image = picture_header(message.data, topic) if _is_compressed(message) else message
    check_size(image.width, image.height, topic)
    return int(image.width), int(image.height)


def message_to_rgb(message: Any, topic: str) -> Bytes:
    """(H, W, 3) uint8."""
    message = _without_transport(message, topic)
    encoding = encoding_of(message)
    if _is_compressed(message) and "compresseddepth" not in message.format.lower():
        return _decompress_colour(message, topic)
    if encoding not in _COLOUR:
        remedy = (
            "use the camera's colour topic"
            if encoding in _DEPTH
            else f"use one of {', '.join(_COLOUR)}"
        )
        raise InputError(f"{topic}: encoding {_stated(message)!r} is not a colour image: {remedy}")
    return _pixels_to_rgb(_view(message, _COLOUR[encoding], topic), _COLOUR[encoding], topic)


def message_to_depth(message: Any, topic: str, metres_per_count: float = 0.0) -> Floats:
    """(H, W) float32 metres, NaN where unknown.

    Unless `metres_per_count` is given, counts are millimetres and floats are metres.
    """
    if is_disparity(message):
        return disparity_to_depth(message, _disparities(message.image, topic), topic)
    if (quantity := other_quantity(topic)) in ("confidence", "disparity"):
        raise InputError(f"{topic} is {quantity}, not depth: use the camera's depth topic")
    message = _without_transport(message, topic)
    encoding = encoding_of(message)
    if _is_compressed(message):
        pixels = _decompress_depth(message, topic)
    elif encoding in _DEPTH:
        pixels = _view(message, _DEPTH[encoding], topic)
    else:
        raise _not_depth(message, topic)
    if pixels.dtype == np.uint16:
        return counts_to_metres(np.ascontiguousarray(pixels), 1 / (metres_per_count or 0.001))
    return floats_to_metres(pixels, metres_per_count, topic)


def message_to_mask(message: Any, topic: str) -> Mask:
    """True where any channel is not zero."""
    red, green, blue = cv2.split(message_to_rgb(message, topic))
    mask: Mask = (red | green | blue) > 0
    return mask


def _disparities(image: Any, topic: str) -> Floats:
    if encoding_of(image) != "32fc1":
        raise InputError(f"{topic}: its image is {image.encoding}, and a DisparityImage's is 32FC1")
    return _view(image, _DEPTH["32fc1"], topic)


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _without_transport(message: Any, topic: str) -> Any:
    """The Image inside a zstd message; any other as it is, unless it is video."""
    if _is_compressed(message) and (problem := video_problem(message.format)):
        raise InputError(f"{topic}: {problem}")
    return unpack_zstd(message, topic) if is_zstd(message) else message


def _stated(message: Any) -> str:
    return str(message.format if _is_compressed(message) else message.encoding)


def _view(message: Any, layout: _Layout, topic: str) -> Array:
    """The pixels in native byte order, without the rows' padding; no copy where none is needed."""
    width, rows, step = int(message.width), int(message.height), int(message.step)
    check_size(width, rows, topic)
    if encoding_of(message) in ("nv12", "nv21"):
        rows = rows * 3 // 2
    dtype = np.dtype(layout.dtype).newbyteorder(">" if message.is_bigendian else "<")
    pixel_bytes = layout.channels * dtype.itemsize
    data = np.frombuffer(message.data, np.uint8)
    if step < width * pixel_bytes and len(data) == rows * width * pixel_bytes:
        step = width * pixel_bytes  # Hand-made messages often leave `step` unset.
    if step < width * pixel_bytes or len(data) < rows * step:
        raise InputError(
            f"{topic}: {len(data)} bytes with step {step} do not hold a {width}x{message.height} "
            f"{message.encoding} image: check the camera driver"
        )
    strides = (step, pixel_bytes, dtype.itemsize)
    pixels: Array = np.ndarray((rows, width, layout.channels), dtype, data, strides=strides)
    # OpenCV misreads rows that do not start on a whole element.
    pixels = pixels.astype(dtype.newbyteorder("="), copy=step % dtype.itemsize > 0)
    return pixels[..., 0] if layout.channels == 1 else pixels


def _pixels_to_rgb(pixels: Array, layout: _Layout, topic: str) -> Bytes:
    if layout.to_rgb is not None:
        try:
            pixels = cv2.cvtColor(pixels, layout.to_rgb)
        except cv2.error as error:
            raise InputError(
                f"{topic}: this encoding cannot have the shape {pixels.shape}"
            ) from error
    if pixels.dtype == np.uint16:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / 65535)
    return np.ascontiguousarray(pixels)


def _decompress_colour(message: Any, topic: str) -> Bytes:
    pixels = decode_picture(message.data, topic)
    encoding = encoding_of(message)
    if (encoding in _DEPTH and encoding not in _COLOUR) or pixels.dtype.kind != "u":
        raise InputError(f"{topic}: {message.format!r} is depth: use the camera's colour topic")
    if pixels.ndim == 2:
        order = encoding if encoding.startswith("bayer") and encoding in _COLOUR else "mono8"
    else:
        # image_transport names the order that it converted to. For TIFF it converts nothing.
        codec, _, converted = message.format.lower().partition(" compressed")
        stored = converted.strip() or (encoding if codec.endswith("tiff") else "")
        order = "rgb" if stored.startswith("rgb") else "bgr"
        order += "a8" if pixels.shape[2] == 4 else "8"
    return _pixels_to_rgb(pixels, _COLOUR[order], topic)


def _decompress_depth(message: Any, topic: str) -> Array:
    """uint16 counts or float metres. Float depth travels as quantised inverse depth."""
    data, stated = np.frombuffer(message.data, np.uint8), message.format.lower()
    has_header = "compresseddepth" in stated and bytes(data[:4]) != _PNG_SIGNATURE
    body = data[_DEPTH_HEADER.size :] if has_header else data
    pixels = decode_rvl(body, topic) if "rvl" in stated else decode_picture(body, topic)
    if pixels.dtype.kind == "f" and pixels.ndim == 2:
        return pixels
    if pixels.dtype != np.uint16 or pixels.ndim != 2:
        raise _not_depth(message, topic)
    if encoding_of(message) != "32fc1":
        return pixels
    if not has_header:
        raise InputError(f"{topic}: compressed 32FC1 depth lacks the header that gives its scale")
    _, gain, offset = _DEPTH_HEADER.unpack_from(data.data)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(
            pixels > 0, np.float32(gain) / (pixels - np.float32(offset)), np.float32(np.nan)
        )


def _not_depth(message: Any, topic: str) -> InputError:
    raw = topic.removesuffix("/compressed")
    remedy = (
        f"use {raw} or {raw}/compressedDepth"
        if _is_compressed(message)
        else "use the driver's 16UC1 or 32FC1 topic, often depth/image_rect_raw or depth/image_raw"
    )
    return InputError(
        f"{topic}: {_stated(message)!r} is 8-bit or lossy, and holds no metres: {remedy}"
    )
