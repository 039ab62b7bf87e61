"""Calibration files, told apart by what they hold and not by their names."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from depth_perception.camera.calibration_fields import Fields
from depth_perception.camera.calibration_lens import read_distortion
from depth_perception.errors import CalibrationError
from depth_perception.utils.formats import CAMERA_JSON_FORMAT, check_format
from depth_perception.utils.urls import local_path
from depth_perception.utils.yaml_text import parse_yaml, read_document, unique, yaml_problem

_FORMATS = "ROS YAML or INI, OpenCV YAML, Kalibr, Open3D JSON or camera.json"
_INI_BLOCKS = "width|height|camera matrix|distortion|rectification|projection"


class Region(NamedTuple):
    """A CameraInfo's ROI and binning, in the sensor's own pixels. Zeros mean none."""

    x_offset: int = 0
    y_offset: int = 0
    width: int = 0
    height: int = 0
    binning_x: int = 0
    binning_y: int = 0


class RawIntrinsics(NamedTuple):
    """A camera as a file or a CameraInfo gives it, not yet checked. Matrices are flat, by rows."""

    width: float
    height: float
    matrix: list[float]
    distortion_model: str
    distortion: list[float]
    rotation: list[float]
    projection: list[float]
    region: Region


class Calibration:
    """A parsed file, by its path or its URL. `rig.yaml#cam1` picks one camera of several."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        name, self._choice = local_path(os.fspath(path)), ""
        if "#" in name and not Path(name).exists():
            name, _, self._choice = name.rpartition("#")
        self.path = Path(name)
        with self.naming_the_file():
            self.document = _parse(read_document(self.path))
            # Other tools use this key for the pixels' format, which is no number.
            if re.fullmatch(r"[\d.]+", version := str(self.document.get("format"))):
                check_format(version, CAMERA_JSON_FORMAT, "it", CalibrationError)

    def intrinsics(self, frame: str, rectified: bool = False) -> RawIntrinsics:
        """One camera's numbers, for an image that is or is not `rectified` already."""
        fields = Fields(self.entry(frame))
        raw = _read_intrinsics(fields)
        is_by_ros = not fields.keys().isdisjoint(("cameraname", "header")) or raw.rotation
        if rectified and is_by_ros and any(raw.distortion) and not raw.projection:
            raise CalibrationError(
                "it has no projection_matrix, which rectified images need: it may be cut short"
            )
        return raw

    def entry(self, frame: str = "") -> dict[str, Any]:
        """The fields that describe one camera."""
        cameras = self.document.get("per_frame") or {
            name: fields
            for name, fields in self.document.items()
            if isinstance(fields, dict) and {"intrinsics", "camera_matrix"} & fields.keys()
        }
        if not cameras:
            return self.document
        name = self._choice or frame
        if len(cameras) == 1 and not self._choice and "per_frame" not in self.document:
            (name,) = cameras
        if name not in cameras:
            some = ", ".join(list(cameras)[:6])
            raise CalibrationError(
                f"it holds several cameras ({some}) and none is {name!r}: "
                f"pick one, as in {self.path.name}#{next(iter(cameras))}"
            )
        others = {*cameras, "per_frame"}
        return {k: v for k, v in self.document.items() if k not in others} | cameras[name]

    @contextlib.contextmanager
    def naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CalibrationError(f"{self.path}: cannot read it: {error.strerror}") from error
        except CalibrationError as error:
            raise CalibrationError(f"{self.path}: {error}") from error
        except (
            yaml.YAMLError,
            TypeError,
            ValueError,
            AttributeError,
            KeyError,
            OverflowError,
            RecursionError,
        ) as error:
            cause = yaml_problem(error)
            raise CalibrationError(f"{self.path}: not valid as {_FORMATS}: {cause}") from error


def _parse(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        document = json.loads(text, object_pairs_hook=unique)
    elif re.search(r"^\s*\[image\]", text, re.MULTILINE | re.IGNORECASE):
        document = _parse_ini(text)
    else:
        document = parse_yaml(text)
    if not isinstance(document, dict):
        raise CalibrationError(f"not a calibration: expected {_FORMATS}")
    return document


def _parse_ini(text: str) -> dict[str, Any]:
    """The oST format: a title on one line and its numbers on the next."""
    text = re.sub(r"[#;].*|\[.*\]", "", text.lower())
    parts = re.split(rf"\b({_INI_BLOCKS})\b", text)[1:]
    pairs = [(title, body.split()) for title, body in zip(parts[::2], parts[1::2], strict=True)]
    fields = unique(pairs)
    if len(fields.get("distortion", ())) < 4:
        raise CalibrationError("its distortion is missing or not whole: it may be cut short")
    return {"distortion_model": "plumb_bob", **fields}


def _read_intrinsics(fields: Fields) -> RawIntrinsics:
    numbers = fields.numbers
    size = numbers("resolution", "image_size", required=False)
    size = size or numbers("image_width", "width") + numbers("image_height", "height")
    if "intrinsics" in fields and str(fields.get("cameramodel", "pinhole")).lower() != "pinhole":
        raise CalibrationError(
            f"camera_model {fields['cameramodel']} is not supported: use pinhole"
        )
    if "intrinsics" in fields or "fx" in fields:
        separate = (value for name in ("fx", "fy", "cx", "cy") for value in numbers(name))
        fx, fy, cx, cy = numbers("intrinsics", required=False) or separate
        matrix = [fx, 0, cx, 0, fy, cy, 0, 0, 1]
    elif "intrinsicmatrix" in fields:
        matrix = list(np.reshape(numbers("intrinsic_matrix"), (3, 3)).T.flat)
    else:
        matrix = numbers("camera_matrix", "k", "mtx")
    if len(size) != 2 or len(matrix) != 9:
        raise CalibrationError(
            f"expected 2 numbers for the size and 9 for the camera matrix, not {len(size)} and "
            f"{len(matrix)}; the file may be cut short, and decimals need a point"
        )
    rotation = numbers("rectification_matrix", "rectification", "r", required=False)
    projection = numbers("projection_matrix", "projection", "p", required=False)
    is_camera_matrix = len(projection) == 9 and projection[6:] == [0, 0, 1]
    if len(rotation) not in (0, 9) or not (len(projection) in (0, 12) or is_camera_matrix):
        raise CalibrationError(
            f"expected 9 numbers for the rectification and 12 for the projection, not "
            f"{len(rotation)} and {len(projection)}; the file may be cut short"
        )
    lens = read_distortion(fields)
    return RawIntrinsics(size[0], size[1], matrix, *lens, rotation, projection, _region(fields))


def _region(fields: Fields) -> Region:
    if not isinstance(given := fields.get("roi") or {}, dict):
        # OpenCV's valid rectangle, from getOptimalNewCameraMatrix, is no window of the sensor.
        given = {}
    roi = Fields(given)
    is_message = "header" in fields and not fields.keys().isdisjoint(("binningx", "roi"))
    if is_message and not roi.keys() >= {"width", "height"}:
        raise CalibrationError("its roi is not whole, so the CameraInfo may be cut short")
    window = [roi.numbers(name, required=False) for name in Region._fields[:4]]
    binning = [fields.numbers(name, required=False) for name in Region._fields[4:]]
    return Region(*(int(values[0]) if values else 0 for values in (*window, *binning)))
