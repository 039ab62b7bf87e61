"""A software RealSense: the SDK's own filters on arrays, and a camera for the tests."""

from typing import Any

import numpy as np

from depth_perception import Camera
from depth_perception.geometry.units import counts_to_metres, metres_to_millimetres
from depth_perception.io.realsense import sdk
from depth_perception.utils.arrays import Array, Floats


class SoftwareCamera:
    def __init__(
        self, camera: Camera, metres_per_count: float = 0.001, baseline: float = 0.0
    ) -> None:
        rs = self.rs = sdk()
        self.device, self._unit, self._count = rs.software_device(), metres_per_count, 0
        self.device.register_info(rs.camera_info.serial_number, "123")
        self.depth, self.colour = self.device.add_sensor("depth"), self.device.add_sensor("colour")
        self.depth.add_read_only_option(rs.option.depth_units, metres_per_count)
        self.depth.add_read_only_option(rs.option.stereo_baseline, 50.0)
        lens = rs.intrinsics()
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = (
            camera.width,
            camera.height,
            camera.fx,
            camera.fy,
            camera.cx,
            camera.cy,
        )
        self.profiles = []
        for number, (sensor, kind, layout) in enumerate(
            (
                (self.depth, rs.stream.depth, rs.format.z16),
                (self.colour, rs.stream.color, rs.format.rgb8),
            )
        ):
            stream = rs.video_stream()
            stream.type, stream.fmt, stream.uid, stream.bpp = kind, layout, number, 2 + number
            stream.width, stream.height, stream.fps, stream.intrinsics = (
                camera.width,
                camera.height,
                30,
                lens,
            )
            self.profiles.append(sensor.add_video_stream(stream, True))
        extrinsics = rs.extrinsics()
        extrinsics.rotation, extrinsics.translation = np.eye(3).ravel().tolist(), [baseline, 0, 0]
        self.profiles[0].register_extrinsics_to(self.profiles[1], extrinsics)
        self._queue: Any = None

    def emit(self, *images: Array) -> None:
        """Depth counts, and perhaps a colour image."""
        self._count += 1
        for sensor, profile, image in zip(
            (self.depth, self.colour), self.profiles, images, strict=False
        ):
            frame = self.rs.software_video_frame()
            frame.bpp, frame.stride = image[0, 0].nbytes, image[0].nbytes
            frame.pixels = np.ascontiguousarray(image)
            frame.profile, frame.depth_units = profile.as_video_stream_profile(), self._unit
            frame.frame_number, frame.timestamp, frame.domain = (
                self._count,
                self._count * 1000 / 30,
                self.rs.timestamp_domain.hardware_clock,
            )
            sensor.on_video_frame(frame)

    def filtered(self, depth: Floats, *filters: Any) -> Floats:
        if self._queue is None:
            self._queue = self.rs.frame_queue(1)
            self.depth.open(self.profiles[0])
            self.depth.start(self._queue)
        self.emit(metres_to_millimetres(depth * np.float32(0.001 / self._unit)))
        frame = self._queue.wait_for_frame()
        for step in filters:
            frame = step.process(frame)
        return counts_to_metres(np.array(frame.get_data()), 1 / self._unit)
