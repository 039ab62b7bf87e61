"""Point clouds as binary PLY."""

import numpy as np

from depth_perception.utils.arrays import Array, kernel

_HEADER = (
    "ply\nformat binary_little_endian 1.0\ncomment metres; x right, y down, z forward\n"
    "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
    "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar alpha\n"
    "{}end_header\n"
)


def encode_ply(points: Array) -> bytes:
    """The finite points of a cloud whose fields are x, y, z, rgb and any further floats."""
    flat = points.reshape(-1)
    vertices = _vertices(flat.view(np.uint32).reshape(len(flat), -1), np.isfinite(flat["z"]))
    further = "".join(f"property float {name}\n" for name in (points.dtype.names or ())[4:])
    return b"".join([_HEADER.format(len(vertices), further).encode(), vertices.data])


@kernel
def _vertices(words: Array, finite: Array) -> Array:
    vertices = np.empty_like(words)
    count = 0
    for index in range(len(words)):
        for field in range(words.shape[1]):
            vertices[count, field] = words[index, field]
        packed = words[index, 3]
        vertices[count, 3] = (
            0xFF000000 | (packed & 0xFF) << 16 | packed & 0xFF00 | packed >> 16 & 0xFF
        )
        count += finite[index]
    return vertices[:count]
