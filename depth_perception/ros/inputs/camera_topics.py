"""The node's input from topics."""

import dataclasses
import functools
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from depth_perception.config import NodeConfig
from depth_perception.frame import Frame
from depth_perception.io.messages.assembly import Capture, FrameAssembler, Topics
from depth_perception.io.messages.standard import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DISPARITY_IMAGE,
    IMAGE,
    stamp_ns,
)
from depth_perception.io.time_sync import ApproximateTimeSync
from depth_perception.io.topic_names import base_topic, node_topic
from depth_perception.ros.dds import LARGE_MESSAGES, PROFILE_VARIABLE
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.inputs.camera_infos import CameraInfos
from depth_perception.ros.inputs.subscription import AdaptiveSubscription
from depth_perception.ros.transforms import Transforms

_PATIENCE_NS = 150_000_000
_LOSS_SHOWN_FOR_S = 5.0
_TRANSPORT_SUFFIXES = {"image": "/compressed", "depth": "/compressedDepth", "right": "/compressed"}
_INFO_ROLES = ("camera_info", "depth_camera_info", "right_camera_info")


class CameraTopics:
    """Callbacks only keep messages; decoding is left to whoever calls the delivered function."""

    def __init__(
        self,
        node: Node,
        diagnostics: Diagnostics,
        transforms: Transforms,
        deliver: Callable[[Callable[[], Frame]], None],
    ) -> None:
        self._node, self._diagnostics, self._transforms, self._deliver = (
            node,
            diagnostics,
            transforms,
            deliver,
        )
        self._subscriptions: dict[str, AdaptiveSubscription] = {}
        self._wiring: dict[str, str] | None = None
        self._latest = Capture()
        self._infos = {role: CameraInfos() for role in _INFO_ROLES}
        self._heard: dict[str, float] = {}
        self._lost, self._lost_at = 0, -_LOSS_SHOWN_FOR_S

    def open(self, config: NodeConfig, with_depth: bool, with_pair: bool = False) -> None:
        """Start, or take up new settings. If they are refused, the old ones stay."""
        roles = [
            "image",
            "camera_info",
            *(["depth", "depth_camera_info", "disparity"] if with_depth else []),
            *(["right", "right_camera_info"] if with_pair else []),
            *(["distrust"] if with_depth or with_pair else []),
        ]
        names = {role: self._topic(role, config) for role in roles}
        self._assembler = FrameAssembler(config, Topics(**names), self._transforms.lookup)
        self._config, self._with_depth, self._with_pair = config, with_depth, with_pair
        max_gap = config.max_pair_gap if with_pair else config.max_stamp_gap
        self._sync: ApproximateTimeSync[Any] = ApproximateTimeSync(
            round(max_gap * 1e9), _PATIENCE_NS, hurry=True
        )
        if names != self._wiring:
            self.close()
            self._wiring, self._first_image_at = names, 0.0
            self._heard = {role: time.monotonic() for role in names if role in _TRANSPORT_SUFFIXES}
            self._paired_at, self._depth_role = time.monotonic(), ""
            for role, name in names.items():
                picture = IMAGE if base_topic(name) == name else COMPRESSED_IMAGE
                msgtype = CAMERA_INFO if role.endswith("info") else picture
                msgtype = DISPARITY_IMAGE if role == "disparity" else msgtype
                receive = functools.partial(self._receive, role)
                self._subscriptions[role] = AdaptiveSubscription(
                    self._node, msgtype, name, receive, role in (*_INFO_ROLES, "distrust")
                )

    def close(self) -> None:
        while self._subscriptions:
            role, subscription = self._subscriptions.popitem()
            subscription.close()
            self._diagnostics.error(role, None)
        self._wiring, self._lost = None, 0

    def check(self) -> None:
        """Follow the publishers, and report silence, losses and streams that do not pair."""
        if self._wiring and self._wiring["image"] != self._topic("image", self._config):
            self.open(self._config, self._with_depth, self._with_pair)
        now, timeout = time.monotonic(), self._config.input_timeout
        for subscription in self._subscriptions.values():
            subscription.follow_publishers()
        silent = [role for role, heard in self._heard.items() if now - heard > timeout]
        for role in self._heard:
            source = (role == "depth" and self._depth_role) or role
            subscription, text = self._subscriptions[source], None
            if role in silent:
                text = f"no message on {subscription.topic} for {now - self._heard[role]:.0f} s: "
                text += f"{subscription.why_silent()}; launch with {source}_topic:=, "
                text += f"or remap {node_topic(source)}"
            # Measured depth flows on without colour.
            (
                self._diagnostics.warn
                if role == "image" and self._with_depth
                else self._diagnostics.error
            )(role, text)
        unpaired = len(self._heard) > 1 and not silent and now - self._paired_at > timeout
        self._diagnostics.error("pairing", self._why_unpaired() if unpaired else None)
        self._report_losses(now)

    def _why_unpaired(self) -> str:
        topics = {role: subscription.topic for role, subscription in self._subscriptions.items()}
        if self._with_pair:
            return self._sync.why_unpaired(topics["image"], topics["right"], "max_pair_gap")
        return self._sync.why_unpaired(topics[self._depth_role or "depth"], topics["image"])

    def _topic(self, role: str, config: NodeConfig) -> str:
        name: str = self._node.resolve_topic_name(node_topic(role))
        if config.image_transport == "compressed" and base_topic(name) == name:
            name += _TRANSPORT_SUFFIXES.get(role, "")
        # realsense2_camera gives a D405's colour another name than every other model's.
        d405 = name.replace("/color/image_raw", "/color/image_rect_raw")
        is_published = self._node.count_publishers
        return d405 if d405 != name and is_published(d405) and not is_published(name) else name

    def _receive(self, role: str, message: Any) -> None:
        if role in self._infos:
            self._infos[role].add(message)
            return
        if role == "distrust":
            self._latest = dataclasses.replace(self._latest, distrust=message)
            return
        if role in ("depth", "disparity"):
            # Of a camera that sends both, the depth is taken.
            if role == "disparity" and self._depth_role == "depth":
                return
            self._depth_role, role = role, "depth"
        self._heard[role] = now = time.monotonic()
        self._first_image_at = self._first_image_at or now
        if role == "image":
            self._latest = dataclasses.replace(self._latest, other_image=message)
        pairs = [(None, message)]
        if self._with_depth:
            add = self._sync.add_lead if role == "depth" else self._sync.add_companion
            pairs = add(stamp_ns(message), message)
        elif self._with_pair:
            add = self._sync.add_lead if role == "image" else self._sync.add_companion
            pairs = [(right, left) for left, right in add(stamp_ns(message), message) if right]
        # CameraInfo follows its image, or is discovered later: that is no fault yet.
        has_infos = self._infos["camera_info"] and (
            self._infos["right_camera_info"] or not self._with_pair
        )
        has_intrinsics = has_infos or self._config.calibration or self._config.hfov_deg
        if not has_intrinsics and now - self._first_image_at < self._config.input_timeout / 2:
            return
        assemble = self._assemble_pair if self._with_pair else self._assemble
        for other, image in pairs:
            if image is not None:
                self._paired_at = now
            self._deliver(functools.partial(assemble, self._latest, image, other))

    def _assemble(self, latest: Capture, image: Any, depth: Any) -> Frame:
        infos = (self._infos["camera_info"].of(image), self._infos["depth_camera_info"].of(depth))
        return self._assembler(
            Capture(image, infos[0], depth, infos[1], latest.distrust, latest.other_image)
        )

    def _assemble_pair(self, latest: Capture, left: Any, right: Any) -> Frame:
        return self._assembler(
            Capture(
                left,
                self._infos["camera_info"].of(left),
                distrust=latest.distrust,
                right=right,
                right_camera_info=self._infos["right_camera_info"].of(right),
            )
        )

    def _report_losses(self, now: float) -> None:
        losing = {
            s.topic: s.lost
            for role, s in self._subscriptions.items()
            if role in self._heard and s.lost
        }
        if sum(losing.values()) > self._lost:
            self._lost, self._lost_at = sum(losing.values()), now
            self._diagnostics.values["frames_lost"] = self._lost
        text = (
            f"{self._lost} frames were lost on the way from {' and '.join(losing)}: publish them "
            "reliable with a history of 5 or more, or start the camera driver with "
            f"{PROFILE_VARIABLE}={LARGE_MESSAGES}"
        )
        self._diagnostics.warn("losses", text if now - self._lost_at < _LOSS_SHOWN_FOR_S else None)
