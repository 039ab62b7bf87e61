"""Score a backend on a recording."""

from collections import Counter
from collections.abc import Mapping

from depth_perception.batch import Batch, Processed
from depth_perception.config import BackendConfig, PipelineConfig
from depth_perception.errors import InputError
from depth_perception.evaluation.beams import beam_metrics, count_beams, true_result
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.protocols import Protocol
from depth_perception.evaluation.scores import FrameScore, Scores, score_frame, wants_detail
from depth_perception.io.recordings import Recording
from depth_perception.problems import Cause


def evaluate(
    recording: Recording,
    backend: BackendConfig,
    scoring: ScoringConfig,
    scoped: Mapping[str, object] | None = None,
    pipeline: PipelineConfig | None = None,
) -> Scores:
    """With a mount in `pipeline`, the obstacles are scored as well as the depth."""
    if not recording.has_depth:
        raise InputError(f"{recording.path} has no depth to score against")
    batch = Batch(recording, backend, scoring.protocol != "reference", scoped or {})
    protocol = Protocol(scoring, batch.backend.name, batch.backend.uses_depth)
    entries = batch.entries(scored=True)
    threads = f"{batch.threads} thread{'s' * (batch.threads > 1)}"
    scores = Scores(
        batch.backend.name, f"the backend's time for a frame, on {threads}", scoring.protocol
    )

    pipeline, beams = pipeline or PipelineConfig(), Counter[str]()
    judges_beams = pipeline.is_mounted and scoring.protocol == "reference"

    def score(frame: Processed) -> tuple[FrameScore, float, Counter[str]]:
        assert frame.sample.reference is not None
        with_detail = wants_detail(frame.index, recording.length, scoring)
        figures = score_frame(
            frame.name, frame.result.estimate, frame.sample.reference, scoring, with_detail
        )
        if not judges_beams:
            return figures, frame.seconds, Counter()
        truth = true_result(frame.result, frame.sample.reference)
        if truth.safety.cause is Cause.WRONG_MOUNT:
            recording.note_once("the true depth contradicts the mount", str(truth.safety.problem))
        return figures, frame.seconds, count_beams(frame.result.scan.ranges, truth.scan.ranges)

    for frame_score, seconds, counts in batch.run(entries, pipeline, score, protocol):
        scores.add(frame_score)
        beams += counts
        scores.latencies_ms.append(1000 * seconds)
    if not scores.frames:
        raise InputError(f"{recording.path}: its depth has no valid pixel to score against")
    # The first frames also compile the network.
    del scores.latencies_ms[: min(4, len(scores.latencies_ms) - 1)]
    scores.skipped = batch.skipped
    scores.extra |= beam_metrics(beams)
    return scores
