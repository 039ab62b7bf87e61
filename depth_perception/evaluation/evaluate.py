"""Score a backend on a recording."""

from collections.abc import Mapping

from depth_perception.batch import Batch, Processed
from depth_perception.config import BackendConfig, PipelineConfig
from depth_perception.errors import InputError
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.protocols import Protocol
from depth_perception.evaluation.scores import FrameScore, Scores, score_frame, wants_detail
from depth_perception.io.recordings import Recording


def evaluate(
    recording: Recording,
    backend: BackendConfig,
    scoring: ScoringConfig,
    scoped: Mapping[str, object] | None = None,
) -> Scores:
    if not recording.has_depth:
        raise InputError(f"{recording.path} has no depth to score against")
    batch = Batch(recording, backend, scoring.protocol != "reference", scoped or {})
    protocol = Protocol(scoring, batch.backend.name, batch.backend.uses_depth)
    entries = batch.entries(scored=True)
    threads = f"{batch.threads} thread{'s' * (batch.threads > 1)}"
    scores = Scores(batch.backend.name, timing=f"the backend's time for a frame, on {threads}")

    def score(frame: Processed) -> tuple[FrameScore, float]:
        assert frame.sample.reference is not None
        with_detail = wants_detail(frame.index, recording.length, scoring)
        figures = score_frame(
            frame.name, frame.result.estimate, frame.sample.reference, scoring, with_detail
        )
        return figures, frame.seconds

    for frame_score, seconds in batch.run(entries, PipelineConfig(), score, protocol):
        scores.add(frame_score)
        scores.latencies_ms.append(1000 * seconds)
    if not scores.frames:
        raise InputError(f"{recording.path}: its depth has no valid pixel to score against")
    # The first frames also compile the network.
    del scores.latencies_ms[: min(4, len(scores.latencies_ms) - 1)]
    scores.skipped = batch.skipped
    return scores
