"""Nav2's real costmap and collision monitor, in lock step with a simulated robot. Needs a sourced ROS."""

import contextlib
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import rclpy
import yaml
from ament_index_python.packages import get_package_prefix
from geometry_msgs.msg import Twist
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.srv import ClearEntireCostmap
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import PointCloud2

from depth_perception.geometry.poses import rotation_pose
from depth_perception.io.messages.navigation import xyz_message
from depth_perception.io.messages.standard import (
    POINT_CLOUD,
    TF_MESSAGE,
    Message,
    header_message,
    stamp_ns,
    time_message,
    transform_message,
)
from depth_perception.io.nav2.merging import Nav2Setup, merge_parameters
from depth_perception.result import Result
from depth_perception.ros.conversion import message_class, to_ros
from depth_perception.ros.dds import isolate
from depth_perception.ros.tools.children import running
from depth_perception.utils.arrays import Array, Floats

_CLOCK = "rosgraph_msgs/msg/Clock"
_PUBLISHED = {
    "clock": _CLOCK,
    "tf": TF_MESSAGE,
    "cmd_vel_smoothed": "geometry_msgs/msg/Twist",
    **{f"depth_perception/{topic}": POINT_CLOUD for topic in ("guard", "obstacles", "clearing")},
}
_PARTS = ("local_costmap/local_costmap", "collision_monitor")
_TICK_NS = 2_000_000
_PATIENCE_S, _RESEND_S = 60.0, 0.5
_NO_POINTS = np.empty((0, 3), np.float32)
# Too short to clear anything but the camera's own cell. The layer does not answer an empty cloud.
_SHORT_RAY = np.array([[0, 0, 0.01]], np.float32)


@dataclass(frozen=True)
class Step:
    """What Nav2 made of one frame.

    Attributes:
        grid: (rows along y, columns along x) int8: 100 is an obstacle, 99 within the robot's radius
            of one, 1 to 98 near one, 0 free and -1 unknown.
        origin: x and y of the corner of `grid[0, 0]` in the world, metres.
        resolution: Metres a cell.
        velocity: Forward speed in m/s and turn rate in rad/s, as the monitor let them through.
    """

    grid: Array
    origin: tuple[float, float]
    resolution: float
    velocity: tuple[float, float]


@contextlib.contextmanager
def running_part(
    name: str, namespace: str, parameters: Path, log: IO[str], *arguments: str
) -> Iterator[subprocess.Popen[Any]]:
    """Start a costmap or the monitor as nav2_bringup would, with TF in the namespace."""
    is_costmap = name.endswith("costmap")
    package = "nav2_costmap_2d" if is_costmap else "nav2_collision_monitor"
    program = package if is_costmap else name
    parent, _, node = f"{namespace}/{name}".rpartition("/")
    rules = [f"__ns:={parent}", f"__node:={node}"]
    rules += [f"/{topic}:={namespace}/{topic}" for topic in ("tf", "tf_static", "clock")]
    command = [str(Path(get_package_prefix(package), "lib", package, program)), "--ros-args"]
    command += [
        "--params-file",
        str(parameters),
        *(word for rule in rules for word in ("-r", rule)),
    ]
    with running([*command, *arguments], stdout=log, stderr=subprocess.STDOUT) as process:
        yield process


def activate(node: Any, name: str, until: Callable[[Callable[[], bool]], None]) -> None:
    """Do a lifecycle manager's work. `until` spins `node` until a condition holds."""
    client = node.create_client(ChangeState, f"{name}/change_state")
    until(client.service_is_ready)
    for label in ("configure", "activate"):
        request = ChangeState.Request()
        request.transition.label = label
        answer = client.call_async(request)
        until(answer.done)
        if not answer.result().success:
            raise RuntimeError(f"{name} refused to {label}")


class Nav2Parts(contextlib.ExitStack):
    """A context manager that runs both on what `nav2-config` makes of a round robot's parameters.

    Only their timing differs from a robot's: time is simulated, and each step gets one answer.

    Args:
        robot_radius: Metres.
        camera_height: Metres, of the highest camera that `reset` will be given.
        costmap: Parameters of the local costmap, such as `width` or `track_unknown_space`.
    """

    def __init__(
        self, robot_radius: float = 0.22, camera_height: float = 1.5, **costmap: Any
    ) -> None:
        super().__init__()
        self._namespace = f"/course{os.getpid()}"
        self._parameters = _parameters(self._namespace, robot_radius, camera_height, costmap)
        self._now_ns, self._heard = 10**9, dict[str, Any]()
        self._base_from_optical, self._pose = np.eye(4), (0.0, 0.0, 0.0)

    def __enter__(self) -> "Nav2Parts":
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def reset(self, base_from_optical: Floats) -> None:
        """Begin a course: empty the costmap, and give the camera's true (4, 4) pose on the robot."""
        self._base_from_optical = base_from_optical
        self._observe(_NO_POINTS, _NO_POINTS, _NO_POINTS, 0.1)
        answer = self._clear.call_async(ClearEntireCostmap.Request())
        self._until(answer.done)

    def step(
        self,
        pose: tuple[float, float, float],
        result: Result,
        velocity: tuple[float, float],
        duration_s: float = 0.1,
    ) -> Step:
        """Show Nav2 a result, and ask it for a velocity.

        Args:
            pose: x and y in metres and the heading in radians, where the result's frame was taken.
            result: Its own stamp is not used.
            velocity: The wanted forward speed in m/s and turn rate in rad/s.
            duration_s: Simulated seconds since the step before.
        """
        self._pose, seen = pose, result.surroundings
        grid = self._observe(seen.guard, seen.obstacles, seen.clearing, duration_s)
        corner, shape = grid.info.origin.position, (grid.info.height, grid.info.width)
        cells = np.frombuffer(grid.data, np.int8).reshape(shape)
        return Step(cells, (corner.x, corner.y), grid.info.resolution, self.allowed(velocity))

    def allowed(self, velocity: tuple[float, float]) -> tuple[float, float]:
        """What the monitor lets through of another velocity, within the same step."""
        wanted = Twist()
        wanted.linear.x, wanted.angular.z = map(float, velocity)
        self._heard.pop("cmd_vel", None)
        self._until(
            lambda: "cmd_vel" in self._heard, lambda: self._send("cmd_vel_smoothed", wanted)
        )
        return self._heard["cmd_vel"].linear.x, self._heard["cmd_vel"].angular.z

    def _start(self) -> None:
        if not rclpy.ok():
            isolate()
            rclpy.init()
            self.callback(rclpy.try_shutdown)
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (parameters := folder / "nav2.yaml").write_text(self._parameters)
        self._log = folder / "nav2.log"
        log = self.enter_context(self._log.open("w"))
        self._processes = [
            self.enter_context(
                running_part(name, self._namespace, parameters, log, "-p", "use_sim_time:=true")
            )
            for name in _PARTS
        ]
        node = rclpy.create_node("course", namespace=self._namespace)
        self.callback(node.destroy_node)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._publishers = {
            topic: node.create_publisher(message_class(msgtype), topic, 10)
            for topic, msgtype in _PUBLISHED.items()
        }
        for topic, msgtype in (
            ("cmd_vel", Twist),
            ("local_costmap/costmap", OccupancyGrid),
            ("local_costmap/clearing_endpoints", PointCloud2),
        ):
            node.create_subscription(
                msgtype, topic, lambda message, key=topic: self._heard.update({key: message}), 1
            )
        self._clear = node.create_client(ClearEntireCostmap, "local_costmap/clear_entirely_costmap")
        for name in _PARTS:
            activate(node, name, lambda condition: self._until(condition, self._send_time))
        self._until(self._clear.service_is_ready)
        self._until(lambda: all(p.get_subscription_count() for p in self._publishers.values()))
        self._observe(_NO_POINTS, _NO_POINTS, _NO_POINTS, 0.1)
        self.allowed((0.0, 0.0))

    def _observe(self, guard: Floats, marks: Floats, clears: Floats, duration_s: float) -> Any:
        """The first costmap that holds these clouds. It updates by the wall clock, whatever we do."""
        self._now_ns += max(round(duration_s * 1e9) - _TICK_NS, _TICK_NS)
        header = header_message(self._now_ns, "camera")
        clears = clears if len(clears) else _SHORT_RAY

        def show() -> None:
            self._send_time()
            for topic, points in (("guard", guard), ("obstacles", marks), ("clearing", clears)):
                self._send(f"depth_perception/{topic}", xyz_message(header, points))

        # The layer echoes the rays that it has traced, and the costmap is sent when time moves on.
        self._until(lambda: self._is_current("local_costmap/clearing_endpoints"), show)
        self._now_ns += _TICK_NS
        self._until(lambda: self._is_current("local_costmap/costmap"), self._send_time)
        # Otherwise it would trace the same rays over and over until the next step.
        self._send("depth_perception/clearing", xyz_message(header, _NO_POINTS))
        return self._heard["local_costmap/costmap"]

    def _is_current(self, topic: str) -> bool:
        return topic in self._heard and stamp_ns(self._heard[topic]) >= self._now_ns

    def _send_time(self) -> None:
        x, y, heading = self._pose
        odom_from_base = rotation_pose((0, 0, heading))
        odom_from_base[:2, 3] = x, y
        links = (
            ("odom", "base_link", odom_from_base),
            ("base_link", "camera", self._base_from_optical),
        )
        transforms = [
            transform_message(header_message(self._now_ns, parent), child, pose)
            for parent, child, pose in links
        ]
        self._send("tf", Message(TF_MESSAGE, transforms=transforms))
        self._send("clock", Message(_CLOCK, clock=time_message(self._now_ns)))

    def _send(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(to_ros(message))

    def _until(
        self, condition: Callable[[], bool], send: Callable[[], None] = lambda: None
    ) -> None:
        """Nav2 subscribes best-effort, so what goes unanswered is sent again."""
        started, sent = time.monotonic(), -math.inf
        while not condition():
            has_ended = any(process.poll() is not None for process in self._processes)
            if (now := time.monotonic()) - started > _PATIENCE_S or has_ended:
                raise TimeoutError(f"Nav2 does not answer:\n{self._log.read_text()[-3000:]}")
            if now - sent > _RESEND_S:
                sent = now
                send()
            self._executor.spin_once(timeout_sec=0.05)


def _parameters(namespace: str, radius: float, camera_height: float, own: dict[str, Any]) -> str:
    costmap = {
        "global_frame": "odom",
        "robot_base_frame": "base_link",
        "robot_radius": float(radius),
        "rolling_window": True,
        "width": 6,
        "height": 6,
        "resolution": 0.05,
        "plugins": ["inflation_layer"],
        "inflation_layer": {"plugin": "nav2_costmap_2d::InflationLayer", "inflation_radius": 0.55},
        "update_frequency": 100.0,
        "publish_frequency": 1000.0,
        "always_send_full_costmap": True,
        **own,
    }
    sections = {
        "local_costmap": {"local_costmap": {"ros__parameters": costmap}},
        # It would otherwise fall silent a while after it stopped the robot.
        "collision_monitor": {
            "ros__parameters": {"base_frame_id": "base_link", "stop_pub_timeout": 1e6}
        },
    }
    setup = Nav2Setup("jazzy", camera_height=camera_height)
    return merge_parameters(yaml.safe_dump({namespace: sections}), setup)[0]
