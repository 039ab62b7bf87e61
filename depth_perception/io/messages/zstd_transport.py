"""image_transport's `zstd`: an Image's fields, and then its packed bytes."""

import struct
import zlib
from types import SimpleNamespace
from typing import Any

from depth_perception.errors import InputError, needs_extra
from depth_perception.utils.images import MAX_PIXELS, check_size

_FIELDS = struct.Struct("<IIBII")
"""Height, width, is_bigendian, step, and the length of the encoding's name."""
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_LONGEST_ENCODING = 32


def is_zstd(message: Any) -> bool:
    return getattr(message, "format", "") == "zstd"


def zstd_encoding(message: Any) -> str:
    """Empty if the message is too short to have one."""
    start = bytes(message.data[: _FIELDS.size + _LONGEST_ENCODING])
    length = _FIELDS.unpack_from(start)[-1] if len(start) >= _FIELDS.size else 0
    return start[_FIELDS.size :][:length].decode(errors="replace")


def unpack_zstd(message: Any, topic: str) -> Any:
    """An object with the fields of the Image that was packed."""
    data, damaged = bytes(message.data), InputError(f"{topic}: the zstd image is damaged")
    if not (encoding := zstd_encoding(message)):
        raise damaged
    height, width, is_bigendian, step, length = _FIELDS.unpack_from(data)
    check_size(width, height, topic)
    # NV12 has half as many rows again. zlib takes a limit of 0 for none.
    packed, most = data[_FIELDS.size + length :], min(2 * height * step + 1, 8 * MAX_PIXELS)
    unpacker: Any
    failure: type[Exception]
    if packed.startswith(_ZSTD_MAGIC):
        with needs_extra("recordings"):
            from backports import zstd
        unpacker, failure = zstd.ZstdDecompressor(), zstd.ZstdError
    else:
        # In spite of its name, Jazzy's plug-in packs with gzip.
        unpacker, failure = zlib.decompressobj(zlib.MAX_WBITS | 32), zlib.error
    try:
        pixels = unpacker.decompress(packed, most)
    except failure as error:
        raise damaged from error
    if not unpacker.eof:
        raise damaged
    size = {"width": width, "height": height, "step": step}
    return SimpleNamespace(encoding=encoding, is_bigendian=is_bigendian, data=pixels, **size)
