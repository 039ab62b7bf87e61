"""Recorded TF, without tf2."""

import bisect
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from depth_perception.errors import TransformError
from depth_perception.geometry.poses import interpolate_poses, pose_matrix
from depth_perception.io.messages.standard import pose_values, stamp_ns, transform_values
from depth_perception.utils.arrays import Floats

_LONGEST_GAP_NS = 10**9
_LONGEST_HOLD_NS = 5 * 10**7


class Trajectory:
    """Poses over time, packed: a long bag holds millions."""

    def __init__(self, parent: str = "", is_static: bool = False) -> None:
        self.parent, self.is_static = parent, is_static
        self.stamps, self.values = array("q"), array("d")

    def add(self, moment_ns: int, values: Any) -> None:
        """x, y, z, qx, qy, qz and qw. What is no pose is passed over."""
        if np.isfinite(values).all() and any(values[3:]):
            index = bisect.bisect(self.stamps, moment_ns)
            self.stamps.insert(index, moment_ns)
            self.values[7 * index : 7 * index] = array("d", values)

    def at(self, moment_ns: int) -> Floats | None:
        if not self.stamps:
            return None
        after = bisect.bisect_left(self.stamps, moment_ns)
        if 0 < after < len(self.stamps) and not self.is_static:
            span = self.stamps[after] - self.stamps[after - 1]
            if span <= _LONGEST_GAP_NS:
                return interpolate_poses(
                    self._pose(after - 1),
                    self._pose(after),
                    (moment_ns - self.stamps[after - 1]) / span,
                )
        last = len(self.stamps) - 1
        beside = (max(after - 1, 0), min(after, last))
        nearest = (
            last if self.is_static else min(beside, key=lambda n: abs(self.stamps[n] - moment_ns))
        )
        is_current = self.is_static or abs(self.stamps[nearest] - moment_ns) <= _LONGEST_HOLD_NS
        return self._pose(nearest) if is_current else None

    def _pose(self, index: int) -> Floats:
        return pose_matrix(self.values[7 * index : 7 * index + 7])


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, Trajectory] = {}

    def add(self, message: Any, is_static: bool) -> None:
        """Take in a tf2_msgs/TFMessage."""
        for stamped in message.transforms:
            self._add(stamped, transform_values(stamped.transform), is_static)

    def add_odometry(self, messages: Iterable[Any]) -> None:
        """Take in a topic's nav_msgs/Odometry, if TF does not already place its child frame."""
        placed = set(self._links)
        for message in messages:
            if message.child_frame_id.lstrip("/") in placed:
                return
            self._add(message, pose_values(message.pose.pose), is_static=False)

    def fixed_frame(self, frame: str) -> str | None:
        """What `frame` moves in: odom, which never jumps, or else the root. None if nothing moves it."""
        above: dict[str, bool] = {frame: False}
        while (link := self._links.get(frame)) and link.parent not in above:
            above[link.parent], frame = above[frame] or not link.is_static, link.parent
        moving = [name for name in above if above[name]]
        return next(
            (name for name in moving if name.endswith("odom")), moving[-1] if moving else None
        )

    def odometry_link(self) -> tuple[str, str] | None:
        """A robot's fixed frame and its base, if just one thing moves in a frame named odom."""
        links = [
            (link.parent, child)
            for child, link in self._links.items()
            if link.parent.endswith("odom") and not link.is_static
        ]
        return links[0] if len(links) == 1 else None

    def _add(self, stamped: Any, values: list[float], is_static: bool) -> None:
        parent, child = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
        link = self._links.setdefault(child, Trajectory(parent, is_static))
        if link.parent == parent:
            link.add(stamp_ns(stamped), values)

    def lookup(self, target: str, source: str, moment_ns: int) -> Floats:
        """The (4, 4) target_from_source."""
        above_target, above_source = (
            self._ancestors(target, moment_ns),
            self._ancestors(source, moment_ns),
        )
        for frame, frame_from_source in above_source.items():
            if frame in above_target and frame:
                return np.linalg.inv(above_target[frame]) @ frame_from_source
        text = f"TF does not link {source!r} to {target!r} at {moment_ns / 1e9:.3f} s"
        link = self._links.get(list(above_source)[-1])
        if link and link.stamps and not link.is_static:
            first, last = link.stamps[0], link.stamps[-1]
            text += (
                f": the motion in {link.parent} runs from {first / 1e9:.3f} to {last / 1e9:.3f} s"
            )
            if max(first - moment_ns, moment_ns - last) > _LONGEST_GAP_NS:
                text += ", so it may be on another clock"
        raise TransformError(text)

    def _ancestors(self, frame: str, moment_ns: int) -> dict[str, Floats]:
        poses: dict[str, Floats] = {frame: np.eye(4)}
        while (link := self._links.get(frame)) and link.parent not in poses:
            if (step := link.at(moment_ns)) is None:
                break
            poses[link.parent] = step @ poses[frame]
            frame = link.parent
        return poses
