"""One backend's scores, gathered frame by frame."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.detail import edge_metrics, normal_metrics, picture_metrics
from depth_perception.evaluation.metrics import (
    DISTANCE_EDGES,
    depth_metrics,
    error_by_distance,
    flicker,
    mean_metrics,
    scale_bias,
)
from depth_perception.evaluation.table import figure_rows
from depth_perception.frame import Estimate
from depth_perception.utils.arrays import Bytes, Floats

_DETAIL_WIDTH = 320
_THUMBNAIL_WIDTH = 160
_EXAMPLES = 3
_CONSECUTIVE_NS = 5 * 10**8
_ENDLESS_DETAIL_STRIDE = 60


@dataclass(frozen=True)
class FrameScore:
    """A frame's figures, with small copies of its images."""

    name: str
    stamp_ns: int | None
    figures: dict[str, float]
    by_distance: Floats
    rgb: Bytes | None
    depth: Floats
    truth: Floats


def score_frame(
    name: str, estimate: Estimate, truth: Floats, config: ScoringConfig, with_detail: bool
) -> FrameScore:
    """`truth` lines up with the estimate, and is NaN where nothing is scored."""
    depth, camera = estimate.depth, estimate.camera
    figures = depth_metrics(depth, truth)
    if (bias := scale_bias(depth, truth)) is not None:
        figures["scale_bias"] = bias
    if figures and with_detail:
        stride = max(round(camera.width / _DETAIL_WIDTH), 1)
        found, true = depth[::stride, ::stride], truth[::stride, ::stride]
        # Smoothing hides the steps in a sensor's depth, but would do a denoiser's work for it.
        smoothing_px = 0.0 if config.protocol == "denoising" else 1.5
        figures |= edge_metrics(found, true)
        figures |= normal_metrics(found, true, camera.decimated(stride), smoothing_px)
        figures |= picture_metrics(found, true, config.lpips)
    stride = max(round(camera.width / _THUMBNAIL_WIDTH), 1)
    depth, truth = depth[::stride, ::stride].copy(), truth[::stride, ::stride].copy()
    rgb = None if estimate.rgb is None else estimate.rgb[::stride, ::stride].copy()
    return FrameScore(
        name, estimate.stamp_ns, figures, error_by_distance(depth, truth), rgb, depth, truth
    )


def wants_detail(index: int, length: int | None, config: ScoringConfig) -> bool:
    if not config.detail_frames:
        return True
    return index % (-(-length // config.detail_frames) if length else _ENDLESS_DETAIL_STRIDE) == 0


@dataclass
class Scores:
    backend: str
    timing: str
    """What `latency_ms` means here."""
    protocol: str = "reference"
    frames: dict[str, dict[str, float]] = field(default_factory=dict)
    stamps_ns: dict[str, int | None] = field(default_factory=dict)
    latencies_ms: list[float] = field(default_factory=list)
    extra: dict[str, float] = field(default_factory=dict)
    skipped: int = 0
    best: list[FrameScore] = field(default_factory=list)
    worst: list[FrameScore] = field(default_factory=list)
    by_distance: Floats = field(default_factory=lambda: np.zeros((2, len(DISTANCE_EDGES) - 1)))
    _previous: FrameScore | None = None

    def add(self, score: FrameScore) -> None:
        """Frames must come in order."""
        if not score.figures:
            return
        self.frames[score.name] = score.figures | self._flicker(score)
        self.stamps_ns[score.name] = score.stamp_ns
        self.by_distance += score.by_distance
        self.best = heapq.nsmallest(_EXAMPLES, [*self.best, score], key=_error)
        self.worst = heapq.nlargest(_EXAMPLES, [*self.worst, score], key=_error)
        self._previous = score

    def summary(self) -> dict[str, float]:
        """Means of the per-frame figures; for latency, the median and the 95th percentile."""
        figures = {"frames": len(self.frames), **mean_metrics(self.frames.values()), **self.extra}
        if self.latencies_ms:
            figures["latency_ms"] = float(np.median(self.latencies_ms))
            figures["latency_p95_ms"] = float(np.percentile(self.latencies_ms, 95))
        return figures

    def abs_rel_by_distance(self) -> dict[tuple[float, float], float]:
        bins = zip(DISTANCE_EDGES, DISTANCE_EDGES[1:], *self.by_distance, strict=False)
        return {(near, far): float(error / count) for near, far, error, count in bins if count}

    def seconds(self) -> list[float] | None:
        """Each frame's time since the first; None unless all have stamps, and those advance."""
        stamps = [stamp for stamp in self.stamps_ns.values() if stamp is not None]
        if len(stamps) < max(len(self.frames), 2) or (np.diff(stamps) <= 0).any():
            return None
        return [(stamp - stamps[0]) / 1e9 for stamp in stamps]

    def _flicker(self, score: FrameScore) -> dict[str, float]:
        before = self._previous
        if before is None or not before.stamp_ns or not score.stamp_ns:
            return {}
        if (
            not 0 < score.stamp_ns - before.stamp_ns < _CONSECUTIVE_NS
            or before.depth.shape != score.depth.shape
        ):
            return {}
        with np.errstate(divide="ignore", invalid="ignore"):
            change = flicker(np.log(score.depth / score.truth), np.log(before.depth / before.truth))
        return {} if change is None else {"flicker": change}


def _error(score: FrameScore) -> float:
    return score.figures["abs_rel"]


def summary_rows(results: Sequence[Scores]) -> list[list[str]]:
    return figure_rows("metric", {scores.backend: scores.summary() for scores in results})
