"""Point clouds as binary PLY."""

import numpy as np

from depth_perception.utils.arrays import Array, kernel

_HEADER = (
    "ply\nformat binary_little_endian 1.0\ncomment metres; x right, y down, z forward\n"
    "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
    "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar alpha\nend_header\n"
)


def encode_ply(points: Array) -> bytes:
    """The finite points of a cloud whose first fields are x, y, z and rgb."""
    flat = points.reshape(-1)
    vertices = _vertices(flat.view(np.uint32).reshape(len(flat), -1), np.isfinite(flat["z"]))
    return b"".join([_HEADER.format(len(vertices)).encode(), vertices.data])


@kernel
def _vertices(words: Array, finite: Array) -> Array:
    vertices = np.empty((len(words), 4), np.uint32)
    count = 0
    for index in range(len(words)):
        for axis in range(3):
            vertices[count, axis] = words[index, axis]
        packed = words[index, 3]
        vertices[count, 3] = (
            0xFF000000 | (packed & 0xFF) << 16 | packed & 0xFF00 | packed >> 16 & 0xFF
        )
        count += finite[index]
    return vertices[:count]
