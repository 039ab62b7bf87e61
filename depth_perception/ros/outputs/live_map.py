"""The live map: its cloud for RViz, and the services that save and reset it."""

import contextlib
import itertools
import tempfile
import threading
import time
from pathlib import Path

from rclpy.callback_groups import CallbackGroup
from rclpy.lifecycle import LifecycleNode
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger

from depth_perception.errors import DepthPerceptionError, InputError, OutputError
from depth_perception.geometry.cloud import coloured_points
from depth_perception.io.messages.standard import POINT_CLOUD, cloud_message, header_message
from depth_perception.io.writers.mesh import save_mesh
from depth_perception.reconstruction.config import LiveMapConfig
from depth_perception.reconstruction.scenes.fusion import Fusion
from depth_perception.result import Result
from depth_perception.ros.conversion import message_class, to_ros
from depth_perception.utils.arrays import Floats
from depth_perception.utils.claims import Claim, OutputTakenError
from depth_perception.utils.worker import NewestWorker

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOST_POINTS = 500_000
# Taking the cloud holds up fusing, so it gets this share of the time at most.
_CLOUD_TIME_SHARE = 0.2


class LiveMap:
    """It lasts from configuring to cleaning up. Saving is slow, so it runs in the `services` group."""

    _config: LiveMapConfig
    _is_unsaved: bool

    def __init__(self, node: LifecycleNode, config: LiveMapConfig, services: CallbackGroup) -> None:
        self._node, self._lock = node, threading.Lock()
        self._start_afresh(config)
        self._own_frame = f"{node.get_fully_qualified_name().lstrip('/')}_map"
        self._publisher = node.create_lifecycle_publisher(
            message_class(POINT_CLOUD), "~/map", _LATCHED
        )
        self._services = [
            node.create_service(Trigger, name, serve, callback_group=services)
            for name, serve in (("~/save", self._on_save), ("~/reset", self._on_reset))
        ]
        self._stamp_ns: int | None = None
        self._due, self._sender = 0.0, NewestWorker[bool](self._send, "map")

    @property
    def frame_id(self) -> str:
        return self._config.world_frame or self._own_frame

    def configure(self, config: LiveMapConfig) -> None:
        """Settings that the map was built with cannot change under it."""
        with self._lock:
            if config.layout() != self._config.layout():
                if self.fusion.volume.frames:
                    raise InputError("that would discard the map: call ~/save and ~/reset first")
                self._start_afresh(config)
            self._config = config

    def add(self, result: Result, pose: Floats | None) -> Floats | None:
        """With no pose, the images are tracked."""
        with self._lock:
            pose = self.fusion.track(result) if pose is None else self.fusion.add(result, pose)
            if pose is not None:
                self._stamp_ns, self._is_changed = result.estimate.stamp_ns, True
                self._is_unsaved = True
            return pose

    def publish_if_due(self) -> None:
        if (
            self._is_changed
            and time.monotonic() > self._due
            and self._publisher.get_subscription_count()
        ):
            self._due = time.monotonic() + self._config.period
            self._sender.offer(True)

    def close(self) -> None:
        self._sender.stop()
        if self._is_unsaved:
            self._save_at_the_end()
        for service in self._services:
            self._node.destroy_service(service)
        self._node.destroy_lifecycle_publisher(self._publisher)

    def _start_afresh(self, config: LiveMapConfig) -> None:
        self.fusion = Fusion(config)
        self._config, self._is_changed, self._is_unsaved = config, True, False

    def _send(self, _: bool) -> None:
        with self._lock:
            start = time.monotonic()
            cloud, self._is_changed = self.fusion.volume.cloud(), False
            header = header_message(self._stamp_ns, self.frame_id)
        self._due = max(self._due, start + (time.monotonic() - start) / _CLOUD_TIME_SHARE)
        assert cloud.colours is not None
        step = len(cloud.vertices) // _MOST_POINTS + 1
        points = coloured_points(cloud.vertices[::step], cloud.colours[::step])
        self._publisher.publish(to_ros(cloud_message(header, points)))

    def _on_save(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            response.success, response.message = True, str(self._save(Path(self._config.file)))
        except DepthPerceptionError as error:
            response.message = str(error)
        return response

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._lock:
            self._start_afresh(self._config)
        self._due, response.success = 0.0, True
        return response

    def _save_at_the_end(self) -> None:
        """Nobody can be asked for another place now, so the temporary folder is tried too."""
        log, wanted = self._node.get_logger(), Path(self._config.file)
        for path in (wanted, Path(tempfile.gettempdir(), wanted.name)):
            try:
                log.info(f"saved the map as {self._save(path)}")
                return
            except OutputError as error:
                log.error(str(error))
            except InputError:  # It has no surface yet.
                return

    def _save(self, wanted: Path) -> Path:
        """Under a name that is not taken, which is returned."""
        with self._lock:
            mesh, up, frames = self.fusion.volume.mesh(), self.fusion.up, self.fusion.volume.frames
        if not len(mesh.triangles):
            raise InputError(f"the map is empty: {self.fusion.summary()}")
        path = wanted = wanted.expanduser().absolute()
        for number in itertools.count(2):
            with contextlib.suppress(OutputTakenError):
                with Claim() as claim:
                    save_mesh(claim.file(path), mesh, up)
                break
            path = wanted.with_stem(f"{wanted.stem}-{number}")
        with self._lock:
            self._is_unsaved = self.fusion.volume.frames != frames
        return path
