"""A recording through a backend on every core, with the results in order."""

import dataclasses
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from tqdm import tqdm

from depth_perception.backends.registry import default_backend, load_configured
from depth_perception.config import BackendConfig, PipelineConfig
from depth_perception.errors import InputError
from depth_perception.frame import Estimate, Frame
from depth_perception.io.recordings import Entry, Recording, Sample
from depth_perception.io.recordings.frame_poses import with_recorded_pose
from depth_perception.pipeline import Pipeline
from depth_perception.result import OutputGroup, Result
from depth_perception.utils.cores import useful_threads

Given = TypeVar("Given")
Made = TypeVar("Made")
_FRAMES_WORTH_A_WORKER = 8


@dataclass(frozen=True)
class Processed:
    index: int
    name: str
    sample: Sample
    result: Result
    seconds: float
    """What the backend took."""


def share_cores(recording: Recording, threads: int) -> tuple[int, int]:
    """How many frames run side by side, and the threads of each. `threads` of 0 leaves it open."""
    cores = useful_threads()
    if recording.is_endless or (recording.length or math.inf) < _FRAMES_WORTH_A_WORKER:
        return 1, threads or cores
    return max(cores // (threads or 1), 1), threads or 1


class Batch:
    """Frames run side by side on a thread each, which yields more than splitting one frame."""

    def __init__(
        self,
        recording: Recording,
        config: BackendConfig,
        has_depth: bool,
        scoped: Mapping[str, object],
    ) -> None:
        self._recording = recording
        self._workers, self.threads = share_cores(recording, config.threads)
        uses_depth = has_depth and not recording.prefers_pair
        name = config.backend or default_backend(uses_depth, recording.has_pair)
        config = dataclasses.replace(config, backend=name, threads=self.threads)
        self.backend = load_configured(config, {**scoped, "streams": self._workers})
        if self.backend.uses_depth and not recording.has_depth:
            raise InputError(
                f"{recording.path} has no depth, which {name} needs: for colour alone use mono"
            )
        self.skipped = 0

    def entries(self, scored: bool = False) -> Iterator[Entry]:
        """The recording's frames, with what the backend needs; if `scored`, with their depth too."""
        if self.backend.uses_pair:
            return self._recording.pair_entries(with_depth=scored)
        uses_depth = self.backend.uses_depth
        return self._recording.entries(scored or uses_depth, depth_leads=uses_depth and not scored)

    def run(
        self,
        entries: Iterable[Entry],
        config: PipelineConfig,
        work: Callable[[Processed], Made],
        prepare: Callable[[int, Sample], Sample] = lambda index, sample: sample,
        outputs: Iterable[OutputGroup] = (),
        locate: Callable[[str, Frame], Frame] | None = None,
    ) -> Iterator[Made]:
        """`prepare`, the backend and `work` run in parallel, and the pipeline in frame order.

        `locate` gives a named frame its pose, in place of the recording's own. Frames that cannot
        be read are skipped and counted.
        """

        def located(name: str, frame: Frame) -> Frame:
            if locate:
                return locate(name, frame)
            if self.backend.measures or config.odom_frame or not config.anchor.enabled:
                return frame
            return with_recorded_pose(self._recording, frame)

        def estimate(
            numbered: tuple[int, Entry],
        ) -> tuple[int, str, Sample, Estimate, float] | InputError:
            index, entry = numbered
            try:
                sample = prepare(index, entry.load())
                start = time.perf_counter()
                return (
                    index,
                    entry.name,
                    sample,
                    self.backend(sample.frame),
                    time.perf_counter() - start,
                )
            except InputError as error:
                return error

        def processed(pool: Executor) -> Iterator[Processed]:
            pipeline = Pipeline(
                self.backend,
                config,
                self._recording.transform,
                # A mount that TF or the floor contradicts is worth a note, whatever is saved.
                outputs=[*outputs, OutputGroup.NAVIGATION] if config.is_mounted else outputs,
                clock=time.time_ns if self._recording.is_endless else None,
            )
            numbered = enumerate(itertools.islice(entries, limit))
            for outcome in self._readable(
                _in_order(pool, estimate, numbered, self._workers), limit
            ):
                index, name, sample, made, seconds = outcome
                result = pipeline(located(name, sample.frame), made)
                if warning := result.scale.warning:
                    self._recording.note_once("some poses are of no use", warning)
                if config.is_mounted and (problem := result.surroundings.ground_state.problem):
                    self._recording.note_once("some frames have no floor", problem)
                yield Processed(index, name, sample, result, seconds)

        limit = self._recording.config.max_frames or None
        with ThreadPoolExecutor(self._workers) as pool:
            yield from _in_order(pool, work, processed(pool), self._workers)

    def _readable(
        self, outcomes: Iterable[Given | InputError], limit: int | None
    ) -> Iterator[Given]:
        recording, first_error, seen = self._recording, None, 0
        total = min(filter(None, (recording.length, limit)), default=None)
        for outcome in tqdm(
            outcomes, self.backend.name, total, leave=False, unit="frame", delay=2, mininterval=0.5
        ):
            seen += 1
            if isinstance(outcome, InputError):
                self.skipped += 1
                first_error = first_error or outcome
            else:
                yield outcome
        if self.skipped == seen:
            raise first_error or InputError(f"{recording.path}: no frame could be read")
        if first_error:
            recording.note(f"skipped {self.skipped} of {seen} frames; the first: {first_error}")


def _in_order(
    pool: Executor, function: Callable[[Given], Made], items: Iterable[Given], ahead: int
) -> Iterator[Made]:
    """Like `pool.map`, but it reads only `ahead` items beyond the one handed out."""
    pending: deque[Future[Made]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        while len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
