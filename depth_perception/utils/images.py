"""Image files and compressed image bytes."""

import io
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from depth_perception.errors import InputError
from depth_perception.utils.arrays import Array, Bytes, Mask

MAX_PIXELS = 2**26
"""Twice an 8K frame, and more than a 64 megapixel photograph."""
PICTURE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
)
HEIF_SUFFIXES = (".heic", ".heif", ".hif", ".avif")
HEIF_SIGNATURE_BYTES = 12
HEIF_REMEDY = "convert to JPEG, as with heif-convert, which keeps the EXIF tags"

_HEIF_SIGNATURE = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|mif[12]|msf1|avi[fs])", re.DOTALL)
_HAZE = 48
# No compression and no filter. OpenCV before 4.12 has no name for the second, and passes over it.
_PNG_STORED = (cv2.IMWRITE_PNG_COMPRESSION, 0, 19, 8)

Encoded = bytes | memoryview | Bytes


def check_size(width: int, height: int, source: str) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(
            f"{source}: an image of {width}x{height} is not within 1 to {MAX_PIXELS} pixels"
        )


def refuse_heif(data: Encoded, source: str) -> None:
    """By its first bytes, since phones also hand such files out under the name .jpg."""
    if found := _HEIF_SIGNATURE.match(bytes(data[:HEIF_SIGNATURE_BYTES])):
        kind = "AVIF" if found[1].startswith(b"avi") else "HEIC"
        raise InputError(f"{source}: {kind} pictures cannot be read: {HEIF_REMEDY}")


def picture_header(data: Encoded, source: str) -> Any:
    """A Pillow image with size, format and EXIF, read without decoding a pixel."""
    refuse_heif(data, source)
    try:
        header = Image.open(io.BytesIO(bytes(data)))
    except Image.DecompressionBombError as error:
        raise InputError(f"{source}: the image claims more than {MAX_PIXELS} pixels") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: not an image, or a damaged one") from error
    check_size(header.width, header.height, source)
    return header


def decode_picture(data: Encoded, source: str, flags: int = cv2.IMREAD_UNCHANGED) -> Array:
    """JPEG, PNG or other bytes as OpenCV decodes them; `source` names them in an error."""
    encoded = np.frombuffer(data, np.uint8)
    header = picture_header(data, source)
    # Some OpenCV versions fill a JPEG that was cut short with grey, and say nothing.
    # Reading the header stopped at the pixels, and the end marker must come after that.
    is_cut_short = (
        header.format in ("JPEG", "MPO") and bytes(data).find(b"\xff\xd9", header.fp.tell()) < 0
    )
    image = None if is_cut_short else cv2.imdecode(encoded, flags)
    if image is None:
        raise InputError(f"{source}: the {header.format} image is damaged or cut short")
    return image


def decode_rgb(data: Encoded, source: str) -> Bytes:
    """Any picture as (H, W, 3) uint8, turned upright by its EXIF tag."""
    rgb: Array = cv2.cvtColor(decode_picture(data, source, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    return rgb


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_unchanged(path: Path) -> Array:
    """A depth, label or mask image with the values it was saved with."""
    return decode_picture(read_bytes(path), str(path))


def read_mask(path: Path) -> Mask:
    """True where a picture is not black; or where it is opaque, if some of it is not."""
    image = np.atleast_3d(read_unchanged(path))
    levels = image[..., :3].max(axis=2)
    if image.shape[2] == 4 and not image[..., 3].all():
        levels = image[..., 3]
    # JPEG and matting leave a haze round white. Small numbers alone are labels, and all count.
    has_haze = levels.dtype == np.uint8 and levels.max() >= 4 * _HAZE
    return levels > (_HAZE if has_haze else 0)


def encode_picture(image: Array, suffix: str, is_hurried: bool = False) -> bytes:
    """An RGB or single-channel image in the format that `suffix` names.

    A hurried PNG is not compressed: that is ten times as fast, and under three times the size.
    """
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, image, _PNG_STORED if is_hurried else ())[1].tobytes()
