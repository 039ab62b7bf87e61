"""Wilson's RVL, as compressed_depth_image_transport writes it."""

import struct

import numpy as np

from depth_perception.errors import InputError
from depth_perception.utils.arrays import Array, Bytes, kernel
from depth_perception.utils.images import check_size


def decode_rvl(data: Bytes, source: str) -> Array:
    """Width, height and then the stream, to (H, W) uint16."""
    if len(data) >= 8:
        width, height = struct.unpack_from("<II", data.data)
        check_size(width, height, source)
        words = np.frombuffer(data[8:].tobytes(), "<u4", (len(data) - 8) // 4)
        pixels = np.zeros(width * height, np.uint16)
        if _expand(words, pixels):
            return pixels.reshape(height, width)
    raise InputError(f"{source}: the RVL depth image is damaged or cut short")


@kernel
def _expand(words: Array, pixels: Array) -> bool:
    """Runs of zeros alternate with runs of zigzag differences. False if the stream is not whole."""
    filled = cursor = previous = 0
    while filled < len(pixels):
        zeros, cursor = _next_number(words, cursor)
        others, cursor = _next_number(words, cursor)
        if zeros < 0 or others < 0 or filled + zeros + others > len(pixels):
            return False
        filled += zeros
        for _ in range(others):
            zigzag, cursor = _next_number(words, cursor)
            if zigzag < 0:
                return False
            previous += (zigzag >> 1) ^ -(zigzag & 1)
            pixels[filled] = previous & 0xFFFF
            filled += 1
    return True


@kernel
def _next_number(words: Array, cursor: int) -> tuple[int, int]:
    """Three bits a nibble, low bits first, while the fourth is set; -1 past the end."""
    number = 0
    for shift in range(0, 33, 3):
        if cursor >= 8 * len(words):
            break
        nibble = int(words[cursor >> 3]) >> (28 - 4 * (cursor & 7))
        cursor += 1
        number |= (nibble & 7) << shift
        if not nibble & 8:
            return number, cursor
    return -1, cursor
