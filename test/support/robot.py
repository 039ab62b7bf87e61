"""The test's side of a ROS graph: a camera and a listener, beside a node in another process."""

import contextlib
import itertools
import os
import subprocess
import time
from collections import defaultdict

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.io.messages.standard import (
    POINT_CLOUD,
    camera_info_message,
    header_message,
    image_message,
)
from depth_perception.ros.conversion import message_class, to_ros
from depth_perception.ros.tools.children import node_command, running

OK, WARN, ERROR = b"\0", b"\1", b"\2"
_numbers = itertools.count()


class Robot(contextlib.ExitStack):
    def __init__(self, log):
        super().__init__()
        self.namespace, self.log = f"/test{os.getpid()}_{next(_numbers)}", log
        self.node = rclpy.create_node("robot", namespace=self.namespace)
        self.callback(self.node.destroy_node)
        log.touch()
        self.name = "depth_perception"
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.publishers, self.heard, self.status = {}, defaultdict(list), None
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def start(self, kind="mono", parameters=None, *ros_arguments, **options):
        """Tests mostly show one photograph, which is no frozen camera unless they say so, and
        compare its depth with the API's, at the same size."""
        self.name = "fusion" if kind == "fusion" else "depth_perception"
        parameters = {"frozen_after": 0, "mono.patches": 192, **(parameters or {})}
        command = node_command(kind, parameters, "-r", f"__ns:={self.namespace}", *ros_arguments)
        return self.launch(command, **options)

    def launch(self, command, **options):
        log = self.enter_context(self.log.open("a"))
        self.process = self.enter_context(
            running(command, stdout=log, stderr=subprocess.STDOUT, **options)
        )
        return self.process

    def listen(self, *topics, qos=50):
        types = {output.topic: output.msgtype for output in OUTPUTS}
        for topic in topics:
            self.node.create_subscription(
                message_class(types.get(topic, POINT_CLOUD)),
                f"{self.name}/{topic}",
                self.heard[topic].append,
                qos,
            )

    def advertise(self, topic, msgtype, qos=10):
        self.publishers[topic] = self.node.create_publisher(message_class(msgtype), topic, qos)

    def send(self, topic, message):
        if topic not in self.publishers:
            self.advertise(topic, message.msgtype)
        self.publishers[topic].publish(to_ros(message))

    def show(self, frame, stamp_ns=None, info=True, topic="image", info_topic="camera_info"):
        """Publish a frame's images and CameraInfo; return the stamp."""
        stamp_ns = time.time_ns() if stamp_ns is None else stamp_ns
        header = header_message(stamp_ns, frame.frame_id)
        if info:
            self.send(info_topic, camera_info_message(header, frame.camera))
        if info and frame.right is not None:
            self.send(
                "right/camera_info", camera_info_message(header, frame.camera, frame.baseline_m)
            )
        for name, image in (
            (topic, frame.rgb),
            ("depth", frame.depth),
            ("right/image", frame.right),
        ):
            if image is not None:
                self.send(name, image_message(header, image))
        return stamp_ns

    def until(self, condition, meanwhile=lambda: None, timeout=60):
        """Spin until `condition`, doing `meanwhile` ten times a second."""
        deadline, due = time.monotonic() + timeout, 0
        while not condition():
            assert time.monotonic() < deadline, f"{self.status}\n{self.log.read_text()}"
            if time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 0.1
            self._executor.spin_once(timeout_sec=0.02)

    def next(self, topic, meanwhile=lambda: None, where=lambda message: True):
        """The next message on `topic` that fits."""
        self.heard[topic].clear()
        self.until(lambda: any(map(where, self.heard[topic])), meanwhile)
        return next(filter(where, self.heard[topic]))

    def expect(self, level, text, meanwhile=lambda: None):
        self.status = None
        self.until(
            lambda: self.status and self.status.level == level and text in self.status.message,
            meanwhile,
        )
        return self.status.message

    def value(self, key):
        return (
            {pair.key: pair.value for pair in self.status.values}.get(key) if self.status else None
        )

    def set(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self._call(SetParameters, "set_parameters", request).results[0]

    def transition(self, label):
        request = ChangeState.Request()
        request.transition.label = label
        return self._call(ChangeState, "change_state", request).success

    def trigger(self, name):
        return self._call(Trigger, name, Trigger.Request())

    def _call(self, service, name, request):
        client = self.node.create_client(service, f"{self.name}/{name}")
        self.until(client.service_is_ready)
        future = client.call_async(request)
        self.until(future.done)
        return future.result()

    def _on_diagnostics(self, message):
        if message.status[0].name.startswith(f"{self.namespace[1:]}/"):
            self.status = message.status[0]


def cloud_xyz(message):
    return np.frombuffer(message.data, np.float32).reshape(-1, message.point_step // 4)[:, :3]
