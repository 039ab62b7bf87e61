"""What a training run shows of itself: a bar, `validation.jsonl` and TensorBoard's log."""

import contextlib
import json
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from tqdm import tqdm

Figures = dict[str, float]


class Progress(contextlib.ExitStack):
    def __init__(self, folder: Path, step: int, steps: int) -> None:
        super().__init__()
        self._folder, self._step = folder, step
        log = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        log.parent.mkdir(parents=True, exist_ok=True)
        # SummaryWriter writes on a thread, which ends in a traceback when the disk is full.
        self._board = RecordWriter(self.enter_context(log.open("wb")))
        self._log(step + 1, file_version="brain.Event:2")
        # What a run logged after its last checkpoint is done again.
        self._log(step + 1, session_log=SessionLog(status=SessionLog.START))
        self._bar = self.enter_context(tqdm(total=steps, initial=step, unit="step", mininterval=2))

    def advance(self, loss: float) -> None:
        self._step += 1
        self._plot({"loss": loss})
        self._bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
        self._bar.update()

    def validated(self, figures: Figures) -> None:
        self._plot(figures)
        with (self._folder / "validation.jsonl").open("a", encoding="utf-8") as log:
            rounded = {name: round(value, 4) for name, value in figures.items()}
            print(json.dumps({"step": self._step, **rounded}), file=log)

    def _plot(self, figures: Figures) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        self._log(self._step, summary=Summary(value=values))

    def _log(self, step: int, **content: object) -> None:
        self._board.write(Event(wall_time=time.time(), step=step, **content).SerializeToString())
        self._board.flush()
