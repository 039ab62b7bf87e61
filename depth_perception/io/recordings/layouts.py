"""Which files of a folder make up each frame: our own layout, TUM's, KITTI's, or loose pictures."""

import functools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from depth_perception.camera import Camera
from depth_perception.camera.calibration import Calibration
from depth_perception.camera.known import TUM
from depth_perception.camera.stereo_calibration import RawPair, read_pair
from depth_perception.errors import CalibrationError, InputError
from depth_perception.io.recordings.base import natural_order
from depth_perception.io.recordings.matching import Value, match_by_name, nearest_in_time
from depth_perception.io.recordings.tables import (
    read_poses,
    read_rows,
    read_stamps,
    read_timed,
    read_timed_poses,
)
from depth_perception.utils.arrays import Floats
from depth_perception.utils.images import HEIF_SUFFIXES, PICTURE_SUFFIXES

COLOUR_FOLDERS = ("rgb", "color", "colour", "images", "image", "left")
_DEPTH_FOLDERS = ("depth", "depths")
_METRES_PER_UNIT = {
    **dict.fromkeys(("mm", "millimetres", "millimeters"), 0.001),
    **dict.fromkeys(("cm", "centimetres", "centimeters"), 0.01),
}
_TUM_SCALE, _KITTI_SCALE = 1 / 5000, 1 / 256


@dataclass(frozen=True)
class Item:
    """One frame's files. `camera` takes the image's width and height."""

    name: str
    colour: Path
    camera: Callable[[int, int], Camera] | None = None
    depth: Path | None = None
    metres_per_count: float | None = None
    reference: Path | None = None
    mask: Path | None = None
    labels: Path | None = None
    stamp_ns: int | None = None
    pose: Floats | None = None
    has_exact_depth: bool = False
    """Whether the depth is rendered, and not a sensor's."""
    right: Path | None = None
    rig: Callable[[], RawPair] | None = None
    """The calibrations of a stereo pair's two cameras."""


def find_items(path: Path) -> list[Item]:
    if path.is_file():
        return [Item(path.stem, path)]
    if (path / "rgb.txt").is_file():
        return _tum_items(path)
    if (path / "groundtruth_depth").is_dir():
        return _kitti_selection_items(path)
    if (path / "image_02" / "data").is_dir():
        return _kitti_drive_items(path)
    return _standard_items(path)


def pictures_in(folder: Path) -> dict[str, Path]:
    """By name, in natural order. Pictures that differ only in suffix keep it in their name."""
    files = sorted(folder.glob("[!.]*"), key=natural_order)
    files = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES and file.is_file()]
    counts = Counter(file.stem for file in files)
    return {file.stem if counts[file.stem] == 1 else file.name: file for file in files}


def heif_pictures(root: Path) -> list[Path]:
    """The colour pictures that `find_items` leaves out for their format."""
    files = sorted(_colour_folder(root).glob("[!.]*"))
    return [file for file in files if file.suffix.lower() in HEIF_SUFFIXES]


def _colour_folder(root: Path) -> Path:
    return _subfolder(root, COLOUR_FOLDERS) or root


def depth_folder(root: Path) -> Path:
    return _subfolder(root, _DEPTH_FOLDERS) or root / "depth"


def _subfolder(root: Path, names: tuple[str, ...]) -> Path | None:
    """The first of `names` that there is, in any letter case."""
    folders = {each.name.lower(): each for each in sorted(root.glob("*")) if each.is_dir()}
    return next((folders[name] for name in names if name in folders), None)


def _standard_items(root: Path) -> list[Item]:
    pictures = pictures_in(_colour_folder(root))
    depth, raw, mask, labels = (
        match_by_name(pictures, pictures_in(folder))
        for folder in (depth_folder(root), root / "raw", root / "mask", root / "label")
    )
    stamps = _listed_for(pictures, root / "timestamps.txt", read_stamps)
    poses = _listed_for(pictures, root / "poses.txt", read_poses)
    calibration = Calibration(root / "camera.json") if (root / "camera.json").exists() else None
    rights = match_by_name(pictures, pictures_in(root / "right"))
    items = []
    for name, picture in pictures.items():
        camera, rig, unit, is_exact = None, None, None, False
        if calibration is not None:
            rig = functools.partial(read_pair, calibration, None, name)
            camera = functools.partial(_calibrated_camera, calibration, name)
            stated = {
                **calibration.document,
                **calibration.document.get("per_frame", {}).get(name, {}),
            }
            unit = _METRES_PER_UNIT.get(str(stated.get("depth_unit")).strip().lower())
            is_exact = stated.get("exact_depth") is True
        # Beside raw/, the sensor's own output, depth/ is the reference.
        sensed, reference = (raw.get(name), depth.get(name)) if raw else (depth.get(name), None)
        extras = (mask.get(name), labels.get(name), stamps.get(name), poses.get(name))
        item = Item(name, picture, camera, sensed, unit, reference, *extras, is_exact)
        items.append(replace(item, right=rights.get(name), rig=rig))
    return items


def _listed_for(
    pictures: dict[str, Path], path: Path, read: Callable[[Path], dict[str, Value]]
) -> dict[str, Value]:
    table = read(path) if pictures else {}
    if table and not (matched := match_by_name(pictures, table)):
        raise InputError(
            f"{path}: none of its lines begins with a picture's name: it has "
            f"{next(iter(table))!r}, and the pictures {next(iter(pictures))!r}"
        )
    return matched if table else {}


def _calibrated_camera(calibration: Calibration, name: str, width: int, height: int) -> Camera:
    return Camera.from_calibration(calibration, name, image_size=(width, height))


def _tum_items(root: Path) -> list[Item]:
    def inside(words: list[str]) -> Path:
        return root / " ".join(words).replace("\\", "/")

    depths = read_timed(root / "depth.txt", inside)
    poses = read_timed_poses(root / "groundtruth.txt")
    sensor = re.search(r"(?:freiburg|fr)([123])", root.resolve().name)
    camera = (lambda width, height: TUM[sensor[1]]) if sensor else None
    return [
        Item(
            f"{stamp / 1e9:.6f}",
            picture,
            camera,
            nearest_in_time(depths, stamp),
            _TUM_SCALE,
            stamp_ns=stamp,
            pose=nearest_in_time(poses, stamp),
        )
        for stamp, picture in read_timed(root / "rgb.txt", inside)
    ]


def _kitti_selection_items(root: Path) -> list[Item]:
    """The depth benchmark's `val_selection_cropped`."""
    truths = pictures_in(root / "groundtruth_depth")
    return [
        Item(
            name,
            picture,
            functools.partial(_kitti_camera, root / "intrinsics" / f"{name}.txt", ""),
            truths.get(name.replace("_image_", "_groundtruth_depth_", 1)),
            _KITTI_SCALE,
        )
        for name, picture in pictures_in(root / "image").items()
    ]


def _kitti_drive_items(root: Path) -> list[Item]:
    """A raw drive, with the annotated depth maps unpacked into it."""
    truths = pictures_in(root / "proj_depth" / "groundtruth" / "image_02")
    camera = functools.partial(
        _kitti_camera, root.resolve().parent / "calib_cam_to_cam.txt", "P_rect_02:"
    )
    return [
        Item(name, picture, camera, truths.get(name), _KITTI_SCALE, stamp_ns=(index + 1) * 10**8)
        for index, (name, picture) in enumerate(pictures_in(root / "image_02" / "data").items())
    ]


def _kitti_camera(path: Path, key: str, width: int, height: int) -> Camera:
    rows = [row[1:] if key else row for row in read_rows(path) if not key or row[0] == key]
    try:
        return Camera.from_matrix(width, height, [float(word) for row in rows for word in row])
    except ValueError as error:
        raise CalibrationError(
            f"{path}: missing, or no camera matrix in it: pass --calibration"
        ) from error
