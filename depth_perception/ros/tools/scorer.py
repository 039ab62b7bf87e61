"""Scores of a running depth node, ours or anyone's, from its topics."""

import dataclasses
import functools
import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from depth_perception.config import SourceConfig
from depth_perception.errors import DepthPerceptionError, InputError
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.protocols import Protocol
from depth_perception.evaluation.scores import Scores, score_frame, wants_detail
from depth_perception.frame import Estimate
from depth_perception.io.messages.assembly import Capture, FrameAssembler, Topics
from depth_perception.io.messages.standard import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, stamp_ns
from depth_perception.io.recordings import Sample
from depth_perception.io.time_sync import ApproximateTimeSync
from depth_perception.io.topic_names import base_topic, info_topics
from depth_perception.navigation.safety import OTHER_CLOCK_S
from depth_perception.ros.inputs.subscription import AdaptiveSubscription
from depth_perception.ros.process import ros_process
from depth_perception.ros.transforms import Transforms

_FIRST_MESSAGE_TIMEOUT_S = 120.0
_POLL_S = 0.1


class LiveScorer(Node):
    """Pairs each estimate with the true depth of the same stamp."""

    def __init__(
        self, estimate_topic: str, source: SourceConfig, scoring: ScoringConfig, namespace: str = ""
    ) -> None:
        super().__init__("depth_scorer", namespace=namespace or None)
        estimate, truth = map(
            self.resolve_topic_name, (estimate_topic, source.depth_topic or "depth")
        )
        truth_info = info_topics(truth)[-1] if source.depth_topic else f"{truth}_camera_info"
        estimate_info = source.camera_info_topic or info_topics(estimate)[-1]
        self._names = {
            "estimate": estimate,
            "truth": truth,
            "estimate_info": estimate_info,
            "truth_info": truth_info,
        }
        lookup = functools.partial(Transforms(self).lookup, wait_s=0)
        as_published = dataclasses.replace(source, depth_scale=0.0)
        self._estimates = FrameAssembler(
            as_published, Topics(depth=estimate, depth_camera_info=estimate_info), lookup
        )
        self._truths = FrameAssembler(
            source, Topics(estimate, estimate_info, truth, truth_info), lookup
        )
        self._scoring, self._protocol = scoring, Protocol(scoring, estimate, uses_depth=False)
        self._sync: ApproximateTimeSync[Any] = ApproximateTimeSync(
            round(source.max_stamp_gap * 1e9)
        )
        self._infos: dict[str, Any] = {}
        self._complaint = ""
        self.latest: tuple[Estimate, Sample] | None = None
        self.start_afresh()
        self._inputs = {}
        for role, name in self._names.items():
            msgtype = (
                CAMERA_INFO
                if "info" in role
                else IMAGE
                if base_topic(name) == name
                else COMPRESSED_IMAGE
            )
            self._inputs[role] = AdaptiveSubscription(
                self, msgtype, name, functools.partial(self._receive, role), "info" in role
            )
        self.create_timer(_POLL_S, self._follow_publishers)

    def stop_comparing(self) -> None:
        """Go on timing only, which leaves the cores to the node."""
        self._inputs.pop("truth").close()

    def start_afresh(self) -> None:
        self._scores = Scores(
            self._names["estimate"],
            "from the image's stamp to this subscriber",
            self._scoring.protocol,
        )
        self._arrivals: list[float] = []

    def listen(self, done: Callable[[], bool]) -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while not done():
            executor.spin_once(timeout_sec=_POLL_S)
        executor.remove_node(self)

    @property
    def seconds_heard(self) -> float:
        return time.monotonic() - self._arrivals[0] if self._arrivals else 0.0

    def finish(self) -> tuple[Scores, list[str]]:
        """The scores, and what the user should know of them."""
        if not self._arrivals:
            raise InputError(
                f"no depth on {self._names['estimate']}: {self._inputs['estimate'].why_silent()}"
            )
        if len(self._arrivals) > 1:
            self._scores.extra["rate_hz"] = (len(self._arrivals) - 1) / (
                self._arrivals[-1] - self._arrivals[0]
            )
        self._sync.flush()
        unpaired = self._sync.why_unpaired(self._names["estimate"], self._names["truth"])
        return self._scores, [] if self._scores.frames else [
            f"nothing was scored: {self._complaint or unpaired}"
        ]

    def _follow_publishers(self) -> None:
        for subscription in self._inputs.values():
            subscription.follow_publishers()

    def _receive(self, role: str, message: Any) -> None:
        if "info" in role:
            self._infos[role] = message
            return
        if role == "estimate":
            self._arrivals.append(time.monotonic())
            latency_ms = (self.get_clock().now().nanoseconds - stamp_ns(message)) / 1e6
            if abs(latency_ms) < 1000 * OTHER_CLOCK_S:
                self._scores.latencies_ms.append(latency_ms)
        add = self._sync.add_lead if role == "estimate" else self._sync.add_companion
        for estimate, truth in add(stamp_ns(message), message):
            try:
                if truth is not None:
                    self._score(estimate, truth)
            except DepthPerceptionError as error:
                self._scores.skipped += 1
                self._complaint = str(error)

    def _score(self, estimated: Any, true: Any) -> None:
        frame = self._estimates(
            Capture(depth=estimated, depth_camera_info=self._infos.get("estimate_info"))
        ).rectified()
        capture = Capture(depth=true, depth_camera_info=self._infos.get("truth_info"))
        index, estimate = len(self._scores.frames), Estimate.of_sensor(frame)
        sample = self._protocol(index, Sample(self._truths.add_depth(frame, capture)))
        assert sample.reference is not None
        with_detail = wants_detail(index, None, self._scoring)
        name = f"{index:06d} at {stamp_ns(estimated) / 1e9:.3f} s"
        self._scores.add(score_frame(name, estimate, sample.reference, self._scoring, with_detail))
        if self.latest is None:
            # Scoring the first frame compiles for seconds, in which nothing was heard.
            self._arrivals = [time.monotonic()]
        self.latest = (estimate, sample)


def score_live(
    topic: str, source: SourceConfig, scoring: ScoringConfig, seconds: float, namespace: str
) -> tuple[Scores, list[str]]:
    """Listen for `seconds` from the first estimate, or with 0 until a signal comes."""
    with ros_process() as stop:
        scorer = LiveScorer(topic, source, scoring, namespace)
        try:
            scorer.listen(functools.partial(_is_over, scorer, stop, seconds, time.monotonic()))
            return scorer.finish()
        finally:
            scorer.destroy_node()


def _is_over(scorer: LiveScorer, stop: threading.Event, seconds: float, start: float) -> bool:
    gave_up = not scorer.seconds_heard and time.monotonic() - start > min(
        5 + 2 * seconds, _FIRST_MESSAGE_TIMEOUT_S
    )
    return stop.is_set() or (seconds > 0 and (scorer.seconds_heard >= seconds or gave_up))
