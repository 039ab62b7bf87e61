"""What a photograph's EXIF tags say of its camera."""

import math
import re
from typing import Any

from PIL import ExifTags, Image

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import HOW_TO_CALIBRATE
from depth_perception.errors import CalibrationError

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MILLIMETRES_PER_UNIT = {2.0: 25.4, 3.0: 10.0, 4.0: 1.0}
_TURNS = {6: 1, 8: 3}
_SENSOR_WIDTHS_MM = (4.0, 60.0)
_SHAPE_TOLERANCE = 0.03
_FIRMWARE_WORDS = "firmware version digital camera"


def quarter_turns(header: Image.Image) -> int:
    """Clockwise turns that set a photograph taken sideways upright."""
    return _TURNS.get(header.getexif().get(ExifTags.Base.Orientation, 1), 0)


def pixel_aspect(header: Image.Image, source: str) -> float:
    """1, or a refusal: writers disagree on which way round they state pixels that are not square."""
    stated = (header.info.get(key) for key in ("aspect", "jfif_density", "dpi"))
    x, y = map(float, next(filter(None, stated), (1, 1)))
    if x > 0 and y > 0 and _differ(x, y):
        raise CalibrationError(
            f"{source} says that its pixels are not square ({x:g} to {y:g}): scale it to square "
            "pixels, or give a calibration made at this size (calibration)"
        )
    return 1.0


def exif_camera(header: Image.Image, source: str, width: int, height: int) -> Camera | None:
    """A centred pinhole for the upright `width` x `height` image, if the tags give a focal length.

    Raises:
        CalibrationError: The tags give one, but the picture was edited so that it may not hold.
    """
    tags = _Tags(header)
    taken = sorted((tags.number("ExifImageWidth"), tags.number("ExifImageHeight")))
    shorter, longer = sorted((width, height))
    focal = tags.number("FocalLengthIn35mmFilm") * math.hypot(width, height)
    focal, doubt = focal / _FULL_FRAME_DIAGONAL_MM, ""
    unit = _MILLIMETRES_PER_UNIT.get(tags.number("FocalPlaneResolutionUnit", 2))
    if not focal and unit and taken[1] and (pitch := tags.number("FocalPlaneXResolution") / unit):
        # The sensor's pitch holds for the size at which the photograph was taken.
        focal = tags.number("FocalLength") * pitch * longer / taken[1]
        if not _is_size_as_taken(tags, taken[1], longer, taken[1] / pitch):
            doubt = "an editor may have resized it, and left the sensor's pitch as it was"
        elif _differ(pitch * unit, tags.number("FocalPlaneYResolution") or pitch * unit):
            doubt = "its sensor's pixels are not square"
    if not focal:
        return None
    if taken[0] and _differ(shorter, longer * taken[0] / taken[1]):
        doubt = f"it was taken at {taken[1]:g}x{taken[0]:g}, and has been cropped or squeezed"
    if doubt:
        raise CalibrationError(
            f"{source}: its EXIF focal length cannot be trusted, since {doubt}: {HOW_TO_CALIBRATE}"
        )
    fy = focal * pixel_aspect(header, source)
    return Camera(width, height, focal, fy, (width - 1) / 2, (height - 1) / 2)


class _Tags:
    def __init__(self, header: Image.Image) -> None:
        exif = header.getexif()
        self._values = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}

    def __getitem__(self, name: str) -> Any:
        return self._values.get(ExifTags.Base[name], "")

    def number(self, name: str, default: float = 0) -> float:
        """`default` unless the tag is a positive number."""
        try:
            value = float(self[name])
        except (TypeError, ValueError):
            return default
        return value if 0 < value < math.inf else default


def _is_size_as_taken(tags: _Tags, stated: float, actual: int, sensor_mm: float) -> bool:
    """Whether the size tags are still the camera's. Widths are those of the longer side."""
    if not _SENSOR_WIDTHS_MM[0] <= sensor_mm <= _SENSOR_WIDTHS_MM[1]:
        return False
    # Canon writes the pitch as the picture's width in pixels over the sensor's in 1/1000 inch.
    pixels = getattr(tags["FocalPlaneXResolution"], "numerator", 1) / 1000
    if str(tags["Make"]).startswith("Canon") and pixels.is_integer() and pixels >= stated:
        return not _differ(pixels, stated)
    own_words = f"{tags['Make']} {tags['Model']} {_FIRMWARE_WORDS}".lower()
    words = re.findall("[a-z]{4,}", str(tags["Software"]).lower())
    dates = {tags["DateTime"], tags["DateTimeOriginal"]} - {""}
    is_edited = any(word not in own_words for word in words) or len(dates) > 1
    return stated > actual or not is_edited


def _differ(one: float, other: float) -> bool:
    return abs(one / other - 1) > _SHAPE_TOLERANCE
