"""A user's three pictures, with their lenses and silhouettes."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.rectification import rectifier
from depth_perception.camera.view import downsample
from depth_perception.config import CameraConfig
from depth_perception.errors import CalibrationError, InputError
from depth_perception.io.camera_choice import CameraChoice
from depth_perception.io.exif import exif_camera, pixel_aspect, quarter_turns
from depth_perception.reconstruction.config import RigConfig
from depth_perception.reconstruction.three_views.silhouettes import (
    check_silhouette,
    find_silhouette,
)
from depth_perception.utils.arrays import Bytes, Mask
from depth_perception.utils.images import (
    decode_picture,
    decode_rgb,
    picture_header,
    read_bytes,
    read_mask,
)

_LONGEST_SIDE = 800
_USUAL_HFOV_DEG = 35.0


@dataclass(frozen=True, eq=False)
class Photograph:
    camera: Camera
    rgb: Bytes
    mask: Mask
    knows_lens: bool = True


def read_photographs(
    paths: Sequence[Path], masks: Sequence[Path], config: RigConfig
) -> list[Photograph]:
    """Without `masks`, a picture's transparency serves, or else its plain background."""
    if len(paths) != 3:
        raise InputError(f"give three pictures, 120 degrees apart, and not {len(paths)}")
    if len(masks) not in (0, 3):
        raise InputError(f"give a mask for each of the three pictures, and not {len(masks)}")
    choose = CameraChoice(CameraConfig(config.calibration, config.hfov_deg))
    is_given = bool(config.calibration or config.hfov_deg)
    return [
        _read(path, masks[index] if masks else None, choose, is_given)
        for index, path in enumerate(paths)
    ]


def _read(path: Path, mask_path: Path | None, choose: CameraChoice, is_given: bool) -> Photograph:
    data, source = read_bytes(path), str(path)
    rgb, header = decode_rgb(data, source), picture_header(data, source)
    height, width = rgb.shape[:2]
    own = None
    # A lens that is in doubt counts as unknown.
    with contextlib.suppress(CalibrationError):
        own = exif_camera(header, source, width, height)
    camera = choose(
        width,
        height,
        lambda: own or Camera.from_hfov(width, height, _USUAL_HFOV_DEG),
        turns=quarter_turns(header),
        pixel_aspect=lambda: pixel_aspect(header, source),
    ).reduced_to(_LONGEST_SIDE)
    rgb, mask = downsample(rgb, camera.width, camera.height), None
    if mask_path:
        mask, source = read_mask(mask_path), str(mask_path)
    elif header.has_transparency_data:
        alpha = np.atleast_3d(decode_picture(data, source))[..., -1]
        opaque = alpha > np.iinfo(alpha.dtype).max // 2
        mask = None if opaque.all() else opaque
    if mask is None:
        mask = find_silhouette(rgb, source)
    elif camera.has_aspect_of(*mask.shape[::-1]):
        mask = (
            cv2.resize(mask * np.uint8(255), camera.shape[::-1], interpolation=cv2.INTER_AREA) > 100
        )
    else:
        raise InputError(f"{source} has not the proportions of {path}, which is {width}x{height}")
    check_silhouette(mask, source)
    lens = rectifier(camera)
    return Photograph(lens.camera, lens.colour(rgb), lens.nearest(mask), is_given or bool(own))
