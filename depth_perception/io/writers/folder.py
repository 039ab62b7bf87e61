"""Frames to a standard folder, which is whole after each of them."""

import json
from pathlib import Path

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import camera_fields
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.utils.arrays import Bytes, Floats
from depth_perception.utils.atomic import write_file
from depth_perception.utils.claims import refuse_filled
from depth_perception.utils.formats import CAMERA_JSON_FORMAT
from depth_perception.utils.images import encode_picture


class FolderWriter:
    def __init__(self, out: Path) -> None:
        refuse_filled(out)
        self.out, self.count = out, 0
        self._camera: Camera | None = None

    def takes(self, camera: Camera) -> bool:
        """A folder has one camera."""
        return self._camera in (None, camera)

    def add(self, camera: Camera, rgb: Bytes, **depths: Floats) -> None:
        """`depths` are metres, by the name of their subfolder."""
        if self._camera is None:
            fields = {"format": CAMERA_JSON_FORMAT, **camera_fields(camera)}
            write_file(self.out / "camera.json", json.dumps(fields, indent=1).encode())
        name = f"{self.count:06d}"
        for kind, depth in depths.items():
            write_file(
                self.out / kind / f"{name}.png",
                encode_picture(metres_to_millimetres(depth), ".png"),
            )
        # Colour comes last, since it is what makes a frame exist.
        write_file(self.out / "rgb" / f"{name}.jpg", encode_picture(rgb, ".jpg"))
        self._camera, self.count = camera, self.count + 1
