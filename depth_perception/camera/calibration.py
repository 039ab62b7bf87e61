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

from depth_perception.camera.distortion import FISHEYE
from depth_perception.errors import CalibrationError

_FORMATS = "ROS YAML or INI, OpenCV YAML, Kalibr, Open3D JSON or camera.json, in UTF-8"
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
    """A parsed file. `rig.yaml#cam1` picks one camera of several."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        name, self._choice = os.path.expanduser(path), ""
        if "#" in name and not Path(name).exists():
            name, _, self._choice = name.rpartition("#")
        self.path = Path(name)
        with self.naming_the_file():
            self.document = _parse(self.path.read_text("utf-8-sig", errors="replace"))

    def intrinsics(self, frame: str) -> RawIntrinsics:
        """One camera's numbers."""
        return _read_intrinsics(self.entry(frame))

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
        return {**self.document, **cameras[name]}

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
            RecursionError,
        ) as error:
            cause = " ".join(str(error).split())
            raise CalibrationError(f"{self.path}: not valid as {_FORMATS}: {cause}") from error


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, passes over OpenCV's tags, and refuses a key given twice."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return _unique(self.construct_pairs(node, deep))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if repr(fields.setdefault(key, value)) != repr(value):
            raise CalibrationError(f"{key} is given twice, with different values")
    return fields


def _parse(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        document = json.loads(text, object_pairs_hook=_unique)
    elif re.search(r"^\s*\[image\]", text, re.MULTILINE | re.IGNORECASE):
        document = _parse_ini(text)
    else:
        # OpenCV's "%YAML:1.0" is not YAML.
        text = re.sub(r"^\s*%YAML.*", "", text.expandtabs(2), flags=re.MULTILINE)
        document = next(filter(None, yaml.load_all(text, _Loader)), None)
    if not isinstance(document, dict):
        raise CalibrationError(f"not a calibration: expected {_FORMATS}")
    return document


def _parse_ini(text: str) -> dict[str, Any]:
    """The oST format: a title on one line and its numbers on the next."""
    text = re.sub(r"[#;].*|\[.*\]", "", text.lower())
    parts = re.split(rf"\b({_INI_BLOCKS})\b", text)[1:]
    pairs = [(title, body.split()) for title, body in zip(parts[::2], parts[1::2], strict=True)]
    return {"distortion_model": "plumb_bob", **_unique(pairs)}


def _read_intrinsics(entry: dict[str, Any]) -> RawIntrinsics:
    fields = {re.sub(r"[ _.]", "", key.lower()): value for key, value in entry.items()}

    def numbers(*names: str, required: bool = True) -> list[float]:
        for name in names:
            if (key := name.replace("_", "")) in fields:
                return _numbers(fields[key], name)
        if required:
            raise CalibrationError(f"the calibration has no {names[0]}")
        return []

    size = numbers("resolution", "image_size", required=False)
    size = size or numbers("image_width", "width") + numbers("image_height", "height")
    if "intrinsics" in fields and fields.get("cameramodel", "pinhole") != "pinhole":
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
            f"{len(matrix)}; decimals need a point"
        )
    width, height = size

    names = ("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "distortion_plumb_bob")
    distortion = numbers(*names, "distortion", "dist", "d", required=False)
    is_fisheye = any(numbers("fisheye_model", required=False))
    model = FISHEYE if is_fisheye else str(fields.get("distortionmodel") or "")
    if not model and len(distortion) == 4 and any(distortion) and "fisheyemodel" not in fields:
        raise CalibrationError(
            "four distortion coefficients may be a fisheye's or a pinhole's: add "
            f"'distortion_model: {FISHEYE}' or 'distortion_model: plumb_bob'"
        )
    if not distortion and "distortionmodel" in fields and model.lower() not in ("", "none"):
        raise CalibrationError(f"it names the distortion model {model} but has no coefficients")
    rotation = numbers("rectification_matrix", "rectification", "r", required=False)
    projection = numbers("projection_matrix", "projection", "p", required=False)
    roi = {**(fields.get("roi") or {}), **entry}
    roi |= {side: (fields.get("roi") or {}).get(side, 0) for side in ("width", "height")}
    region = Region(*(int(float(roi.get(name, 0))) for name in Region._fields))
    return RawIntrinsics(width, height, matrix, model, distortion, rotation, projection, region)


def _numbers(value: Any, name: str) -> list[float]:
    """A scalar, a nested list, or a matrix as rows, cols and data."""
    try:
        numbers = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
    except (ValueError, TypeError, KeyError) as error:
        raise CalibrationError(f"{name} is not made of numbers: {str(value)[:80]}") from error
    has_shape = isinstance(value, dict) and {"rows", "cols"} <= value.keys()
    # Some tools declare five coefficients and write four, or eight.
    if (
        has_shape
        and numbers.size > float(value["rows"]) * float(value["cols"])
        and numbers.size != 8
    ):
        raise CalibrationError(
            f"{name} has {numbers.size} numbers for {value['rows']}x{value['cols']}; decimals need a point"
        )
    return [float(number) for number in numbers]
