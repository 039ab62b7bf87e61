"""A folder of pictures, or a single photograph."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import HOW_TO_CALIBRATE
from depth_perception.camera.stereo import check_equal_sizes
from depth_perception.camera.stereo_calibration import RawPair
from depth_perception.camera.view import resize_nearest
from depth_perception.config import SourceConfig
from depth_perception.errors import CalibrationError, ConfigError, InputError
from depth_perception.frame import Frame
from depth_perception.geometry.poses import is_rigid
from depth_perception.geometry.units import counts_to_metres, floats_to_metres, unit_problem
from depth_perception.io.camera_choice import CameraChoice
from depth_perception.io.exif import exif_camera, pixel_aspect, quarter_turns
from depth_perception.io.messages.assembly import with_registered_depth
from depth_perception.io.messages.standard import header_message, transform_message
from depth_perception.io.recordings.base import Entry, Recording, Sample
from depth_perception.io.recordings.layouts import (
    Item,
    depth_folder,
    find_items,
    heif_pictures,
    pictures_in,
)
from depth_perception.io.recordings.motion import Motion
from depth_perception.io.recordings.tables import read_rows
from depth_perception.io.rig_choice import RigChoice
from depth_perception.utils.arrays import Array, Floats
from depth_perception.utils.images import (
    HEIF_REMEDY,
    PICTURE_SUFFIXES,
    decode_rgb,
    picture_header,
    read_bytes,
    read_mask,
    read_unchanged,
)

_DEPTH_SUFFIXES = (*PICTURE_SUFFIXES, ".npy", ".npz", ".exr", ".pfm", ".raw", ".bin", ".h5", ".mat")


class Folder(Recording):
    def __init__(self, path: Path, config: SourceConfig, usual_split: str = "") -> None:
        """`usual_split` applies where the config names none and the folder has such a list."""
        super().__init__(path, config)
        self._choose_camera = CameraChoice(config)
        self._choose_rig = RigChoice(config)
        self.items = find_items(path)
        names = {item.colour.stem for item in self.items}
        if unread := [file for file in heif_pictures(path) if file.stem not in names]:
            self.note(
                f"{path}: {len(unread)} HEIC or AVIF pictures, such as {unread[0].name}, cannot be "
                f"read: {HEIF_REMEDY}"
            )
        if not self.items:
            raise InputError(
                self.notes[0] if unread else f"{path}: no pictures here or in rgb/, and no bag"
            )
        self._unmatched_depth = self._why_depth_is_unmatched()
        split = config.split or (usual_split if (path / f"{usual_split}.txt").is_file() else "all")
        if split != "all":
            self.items = self._listed(path / f"{split}.txt")
        self.length = len(self.items)
        self.has_depth = any(item.depth for item in self.items) or bool(self._unmatched_depth)
        for other in [] if self.has_depth else sorted(path.glob("*[Dd]epth*")):
            if pictures_in(other):
                self.note(f"{other} is left out: if it is aligned to the pictures, name it depth")
        self.has_pair = self.prefers_pair = bool(pictures_in(path / "right"))
        self.has_exact_depth = all(item.has_exact_depth for item in self.items)
        self.has_poses = any(item.pose is not None for item in self.items)
        if not self.has_poses and (path / "groundtruth.txt").is_file():
            self.note(f"{path}: no time in groundtruth.txt is a frame's stamp, so it is left out")
        stamps = [item.stamp_ns for item in self.items if item.stamp_ns is not None]
        self.is_sequence = self.length > 1
        if len(stamps) > 1 and (period_ns := float(np.median(np.diff(stamps)))) > 0:
            self.rate = 1e9 / period_ns

    def entries(self, with_depth: bool, depth_leads: bool = False) -> Iterator[Entry]:
        if with_depth and self._unmatched_depth:
            raise InputError(self._unmatched_depth)
        items = [item for item in self.items if item.depth or not depth_leads]
        if missing := len(self.items) - len(items):
            self.note(f"{self.path}: {missing} pictures have no depth image, and are left out")
        return (Entry(item.name, functools.partial(self.load, item, with_depth)) for item in items)

    def pair_entries(self, with_depth: bool) -> Iterator[Entry]:
        if not self.has_pair:
            return super().pair_entries(with_depth)
        if with_depth and self._unmatched_depth:
            raise InputError(self._unmatched_depth)
        load = functools.partial(self._load_pair, with_depth=with_depth)
        return (Entry(item.name, functools.partial(load, item)) for item in self.items)

    def frame_names(self) -> list[str]:
        return [item.name for item in self.items]

    def motion(self) -> Iterator[Motion]:
        """The poses of the frames that have stamps, as TF from `odom`."""
        frame_id = self.config.optical_frame or Frame.frame_id
        for item in self.items:
            if item.stamp_ns and item.pose is not None and is_rigid(item.pose):
                header = header_message(item.stamp_ns, "odom")
                yield Motion(item.stamp_ns, "/tf", transform_message(header, frame_id, item.pose))

    def load(self, item: Item, with_depth: bool) -> Sample:
        data, source = read_bytes(item.colour), str(item.colour)
        rgb, header = decode_rgb(data, source), picture_header(data, source)
        height, width = rgb.shape[:2]

        def own() -> Camera:
            camera = (
                item.camera(width, height)
                if item.camera
                else exif_camera(header, source, width, height)
            )
            if camera is None:
                raise CalibrationError(
                    f"{source} does not say what lens took it: {HOW_TO_CALIBRATE}"
                )
            return camera

        turns = quarter_turns(header) if header.format != "PNG" or "exif" in header.info else 0
        camera = self._choose_camera(
            width, height, own, item.name, turns, lambda: pixel_aspect(header, source)
        )
        depth = reference = mask = None
        if with_depth:
            depth = self._read_depth(item.depth, item, camera)
            reference = self._read_depth(item.reference, item, camera)
            if item.mask:
                mask = _fitted(read_mask(item.mask), item.mask, camera)
        frame_id = self.config.optical_frame or Frame.frame_id
        return Sample(
            Frame(
                camera,
                rgb,
                depth,
                item.stamp_ns,
                item.pose,
                frame_id=frame_id,
                allow_far_depth=True,
            ),
            reference,
            mask,
        )

    def _load_pair(self, item: Item, with_depth: bool) -> Sample:
        """Depth, the reference and the mask lie on the left image as it is stored."""
        if item.right is None:
            raise InputError(f"{item.colour} has no picture of its name or number in right/")
        left, right = (
            decode_rgb(read_bytes(each), str(each)) for each in (item.colour, item.right)
        )
        check_equal_sizes(left.shape, right.shape)

        def own() -> RawPair:
            if item.rig is None:
                raise CalibrationError(
                    f"{self.path} has no camera.json: give calibration and right_calibration, or "
                    "for a rectified pair hfov_deg and baseline_m"
                )
            return item.rig()

        size = left.shape[1], left.shape[0]
        rig = self._choose_rig(size, own, str(self.path / "camera.json"), item.name)
        frame_id = self.config.optical_frame or Frame.frame_id
        frame = Frame.from_pair(
            rig, left, right, stamp_ns=item.stamp_ns, pose=item.pose, frame_id=frame_id
        )
        if not with_depth:
            return Sample(frame)
        view = rig.left

        def read(path: Path | None) -> Floats | None:
            depth = self._read_depth(path, item, view.source)
            if depth is None or not view.changes_images:
                return depth
            return with_registered_depth(
                frame, depth, view.source, view.rectified_from_source
            ).depth

        mask = view(_fitted(read_mask(item.mask), item.mask, view.source)) if item.mask else None
        frame = dataclasses.replace(frame, depth=read(item.depth), allow_far_depth=True)
        return Sample(frame, read(item.reference), mask)

    def _read_depth(self, path: Path | None, item: Item, camera: Camera) -> Floats | None:
        if path is None:
            return None
        stored = read_unchanged(path)
        if stored.ndim != 2 or stored.dtype not in (np.uint16, np.float32, np.float64):
            raise InputError(
                f"{path}: depth must have one channel of 16-bit counts or float metres"
            )
        stored = _fitted(stored, path, camera)
        metres_per_count = self.config.depth_scale or item.metres_per_count
        if stored.dtype.kind == "f":
            # camera.json's unit is that of counts, and floats take it only if they cannot be metres.
            is_given = self.config.depth_scale and path == item.depth
            scale = metres_per_count if is_given or unit_problem(stored) else 0.0
            return floats_to_metres(stored, scale or 0.0, str(path))
        if not metres_per_count:
            raise ConfigError(
                f"{path}: the unit of this depth is not stated: pass --depth-scale (0.001 for "
                'millimetres, 0.0002 for TUM, 0.00390625 for KITTI), or put "depth_unit": "mm" in camera.json'
            )
        return counts_to_metres(stored, 1 / metres_per_count)

    def _why_depth_is_unmatched(self) -> str:
        """Empty unless depth/ holds files, and none of them belongs to a picture."""
        files = (file for file in sorted(depth_folder(self.path).glob("[!.]*")) if file.is_file())
        first = next((file for file in files if file.suffix.lower() in _DEPTH_SUFFIXES), None)
        if first is None or any(item.depth for item in self.items):
            return ""
        cause = (
            f"match no picture by name or number ({first.name}, {self.items[0].colour.name}): rename them"
            if first.suffix.lower() in PICTURE_SUFFIXES
            else f"are {first.suffix}, which cannot be read: save them as 16-bit PNG or float TIFF"
        )
        return (
            f"{self.path}: the files in depth/ {cause}, or pass --backend mono to use colour alone"
        )

    def _listed(self, listing: Path) -> list[Item]:
        by_name = {item.name: item for item in self.items}
        names = [" ".join(words) for words in read_rows(listing)]
        if not names:
            raise InputError(f"{listing}: no such list of frames, or an empty one")
        for name in set(names) - by_name.keys():
            raise InputError(f"{listing} lists {name}, of which there is no picture")
        return [by_name[name] for name in dict.fromkeys(names)]


def _fitted(image: Array, path: Path, camera: Camera) -> Array:
    height, width = image.shape[:2]
    if not camera.has_aspect_of(width, height):
        raise InputError(
            f"{path} is {width}x{height} and its colour image {camera.width}x{camera.height}: "
            "they are not aligned"
        )
    return resize_nearest(image, camera)
